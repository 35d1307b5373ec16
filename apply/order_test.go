package apply_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
)

func TestSettingsAreWrittenWhileCRDsAreEstablished(t *testing.T) {
	b := newBench(t)
	objects := b.parse(crd(""), configMap("setting", ""), thing("main", ""))
	var mu sync.Mutex
	var order []string
	b.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		switch name := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]; {
		case r.Method == http.MethodPatch && (name == "setting" || name == "main"):
			order = append(order, name)
		case name == "customresourcedefinitions" && !r.URL.Query().Has("watch"):
			order = append(order, "wait")
		}
		mu.Unlock()
		next.ServeHTTP(w, r)
	})
	_, err := b.applier().Apply(t.Context(), objects)
	b.check(err)
	mu.Lock()
	defer mu.Unlock()
	b.wantEqual("the order", []string{"setting", "wait", "main"}, order)
}
