package cluster

import (
	"fmt"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// Problem is a blocker, a wait or a warning.
type Problem struct {
	Host   string `json:"host,omitempty"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
	// Code is set where Remedy is worded for the command line, so that the operator can give its own.
	Code ProblemCode `json:"-"`
}

func (p Problem) String() string {
	text := p.Reason
	if p.Host != "" {
		text = p.Host + ": " + text
	}
	if p.Remedy != "" {
		text += "; " + p.Remedy
	}
	return text
}

// ProblemCode identifies a problem whose remedy depends on the front end.
type ProblemCode int

const (
	// LoginRefused is a host that answers, but whose host key, login or sudo fails. It has no Remedy.
	LoginRefused ProblemCode = iota + 1
	// NotAdopted is a host of a cluster that plain kubeadm created.
	NotAdopted
	// SecretMissing is a Secret, or a key of one, that a file or a registry names.
	SecretMissing
)

// groupedProblems reports a problem that many hosts have once, with all their names.
type groupedProblems struct {
	order []Problem
	hosts map[Problem][]string
}

func (g *groupedProblems) add(host, reason, remedy string) {
	problem := Problem{Reason: reason, Remedy: remedy}
	if g.hosts == nil {
		g.hosts = map[Problem][]string{}
	}
	if g.hosts[problem] == nil {
		g.order = append(g.order, problem)
	}
	g.hosts[problem] = append(g.hosts[problem], host)
}

func (g *groupedProblems) list() []Problem {
	var problems []Problem
	for _, problem := range g.order {
		problem.Host = shorten.List(g.hosts[problem])
		problems = append(problems, problem)
	}
	return problems
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
