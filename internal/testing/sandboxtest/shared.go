package sandboxtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/pando-k8s/pando/internal/sandbox"
)

// shared belongs to the test binary, as testing.M does.
var shared struct {
	sync.Mutex
	inMain bool
	server *Server
	err    error
}

// Main runs a package's tests and then stops the control plane that they shared. Call it from TestMain.
func Main(m *testing.M) {
	shared.inMain = true
	code := m.Run()
	if shared.server != nil {
		if err := shared.server.stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Shared returns the test binary's one control plane, which starts on first use.
func Shared(t testing.TB) *Server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if !shared.inMain {
		t.Fatal("sandboxtest.Shared needs: func TestMain(m *testing.M) { sandboxtest.Main(m) }")
	}
	if shared.server == nil && shared.err == nil {
		shared.server, shared.err = start(context.Background(), func(*sandbox.Options) {})
	}
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.server
}
