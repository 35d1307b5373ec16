package cluster

import "github.com/pando-k8s/pando/internal/text/shorten"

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
		problems = append(problems, Problem{shorten.List(g.hosts[problem]), problem.Reason, problem.Remedy})
	}
	return problems
}
