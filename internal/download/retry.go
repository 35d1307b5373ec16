package download

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/pando-k8s/pando/internal/poll"
)

// maxFailures limits the attempts in a row that bring no new byte.
const maxFailures = 4

func retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	for failures := 1; ; failures++ {
		progressed, err := attempt()
		if progressed {
			failures = 0
		}
		if err == nil || failures == maxFailures || !isTemporary(err) {
			return err
		}
		if err := poll.Sleep(ctx, 100*time.Millisecond<<failures); err != nil {
			return err
		}
	}
}

func isTemporary(err error) bool {
	if status, ok := errors.AsType[StatusError](err); ok {
		return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	}
	_, disk := errors.AsType[*fs.PathError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	return !disk && !certificate && !errors.Is(err, errInsecureRedirect) && !errors.Is(err, errRedirectLoop)
}
