package kube

import (
	"github.com/pando-k8s/pando/internal/text/suggest"
)

func nearestResources(cat *catalog, word string) []string {
	return nearestIn(cat, word, func(r *Resource) (string, []string) {
		return r.String(), append([]string{r.Plural, r.Singular}, r.ShortNames...)
	})
}

func nearestKinds(cat *catalog, kind string) []string {
	return nearestIn(cat, kind, func(r *Resource) (string, []string) {
		return kindName(r.GroupVersionKind()), []string{r.Kind}
	})
}

func nearestIn(cat *catalog, word string, describe func(*Resource) (name string, spellings []string)) []string {
	var names []string
	spellings := map[string][]string{}
	for r := range cat.resources(everyAPI) {
		if name, its := describe(r); r.Subresource == "" && spellings[name] == nil {
			names, spellings[name] = append(names, name), its
		}
	}
	return suggest.BySpelling(word, names, func(name string) []string { return spellings[name] })
}
