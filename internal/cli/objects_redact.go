package cli

import (
	"context"
	"time"

	"github.com/pando-k8s/pando/internal/redact"
)

// redactorFor hides secret values in what the server says about a write of document.
func redactorFor(ctx context.Context, t *objectTarget, document any) *redact.Redactor {
	var redactor redact.Redactor
	switch t.Resource.String() {
	case "secrets":
		redactor.AddSecret(document)
		// An answer to a patch may quote the values that were there already.
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if live, err := t.client.Get(ctx, t.Ref); err == nil {
			redactor.AddSecret(live.Object)
		}
	case "tokenreviews.authentication.k8s.io":
		redactor.AddSecret(document)
	}
	return &redactor
}
