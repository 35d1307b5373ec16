package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	exitBroken = 70
	exitMemory = 71
)

// ServeIfChild does the work and exits if Run has started this process, and otherwise returns at once.
// The package that owns the task calls it from init, so that every program with that package can be its own child.
func (t Task[In, Out, Question, Answer]) ServeIfChild() {
	if len(os.Args) != 1 || os.Args[0] != t.processName() {
		return
	}
	send, receive := gob.NewEncoder(os.Stdout), gob.NewDecoder(os.Stdin)
	os.Stdout = os.Stderr // Whatever a library prints must not get among the messages.
	http.DefaultTransport = noNetwork{}
	debug.SetMemoryLimit(maxMemory / 2)
	go watchMemory()

	var in In
	exitIfBroken(receive.Decode(&in))
	answers := make(chan toChild[Answer])
	go func() {
		for { // This also ends the child of a parent that was killed.
			var reply toChild[Answer]
			exitIfBroken(receive.Decode(&reply))
			answers <- reply
		}
	}()
	out, err := t.Work(context.Background(), in, func(question Question) (Answer, error) {
		exitIfBroken(send.Encode(fromChild[Out, Question]{Question: question}))
		reply := <-answers
		return reply.Answer, asError(reply.Err)
	})
	exitIfBroken(send.Encode(fromChild[Out, Question]{IsResult: true, Out: out, Err: asText(err)}))
	os.Exit(0)
}

func exitIfBroken(err error) {
	if err != nil {
		os.Exit(exitBroken)
	}
}

// watchMemory counts an allocation as soon as it is reserved, which is before most of it is filled.
func watchMemory() {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > maxMemory {
			os.Exit(exitMemory)
		}
	}
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a source may not download anything; list that URL as a source of its own")
}
