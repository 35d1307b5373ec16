package events_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/events"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// The name is one that an Event may not have, the note is too long for one, and the first try is refused.
func TestAnAwkwardEventArrives(t *testing.T) {
	server := sandboxtest.Shared(t)
	namespace, proxy := server.Namespace(t), apiproxy.Start(t, server.Config)
	isWrite := func(r *http.Request) bool { return r.Method == http.MethodPost }
	proxy.Intercept(apiproxy.When(isWrite,
		apiproxy.First(1, apiproxy.Refuse(http.StatusInternalServerError, "etcdserver: leader changed"))))
	typed, err := client.New(proxy.Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	about := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "Team:Reader"}}
	events.NewRecorder(typed, logr.Discard(), "pando.dev/test").Eventf(about, corev1.EventTypeWarning, "CopyFailed",
		"Update", "%s", strings.Repeat("100% é ", 500))

	list := &eventsv1.EventList{}
	sandboxtest.Eventually(t, "the Event", func() error {
		if err := typed.List(t.Context(), list, client.InNamespace(namespace)); err != nil || len(list.Items) == 1 {
			return err
		}
		return fmt.Errorf("there are %d", len(list.Items))
	})
	got := list.Items[0]
	if got.Regarding.Kind != "Role" || got.Regarding.Name != about.Name || got.Reason != "CopyFailed" ||
		!strings.HasPrefix(got.Note, "100% é 100%") || !strings.HasSuffix(got.Note, "...") {
		t.Errorf("the Event is %v", got)
	}
}
