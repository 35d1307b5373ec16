package kube

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// failureKind classifies a failed attempt, to decide whether to retry.
type failureKind int

const (
	permanent   failureKind = iota // a repeat would fail the same way
	unreachable                    // no connection, so nothing was sent
	throttled                      // rejected before it had any effect
	dropped                        // the connection broke; the effect is unknown
	serverError                    // 5xx; the effect is unknown
)

// connectionError is a failure below HTTP.
type connectionError struct {
	server string
	cause  error
}

func (c *Client) connectionFailed(cause error) error {
	return &connectionError{server: c.server.Redacted(), cause: cause}
}

func (e *connectionError) Unwrap() error { return e.cause }

func (e *connectionError) Error() string {
	switch {
	case errors.Is(e.cause, syscall.ECONNREFUSED):
		return "the server at " + e.server + " refused the connection; " +
			"check that it is running and that the address is right"
	case classifyConnection(e.cause) == dropped:
		return fmt.Sprintf("lost the connection to %s: %v", e.server, e.cause)
	default:
		return fmt.Sprintf("cannot reach %s: %v", e.server, e.cause)
	}
}

func classify(err error) failureKind {
	if lost, ok := errors.AsType[*connectionError](err); ok {
		return classifyConnection(lost.cause)
	}
	code := statusCode(err)
	switch {
	case code == http.StatusTooManyRequests && !apierrors.HasStatusCause(err, disruptionBudgetCause):
		return throttled
	case code == http.StatusServiceUnavailable && retryAfter(err) > 0:
		return throttled // The server is starting up or shutting down.
	case code == http.StatusBadGateway:
		return dropped // A proxy has lost the server.
	case code == http.StatusInternalServerError && rejectsContent(err.Error()) || isListLikeBug(err):
		return permanent
	case code == http.StatusInternalServerError && strings.Contains(err.Error(), "database space exceeded"):
		return permanent // etcd takes no write until a person has cleared its alarm.
	case code == http.StatusNotImplemented || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
		return permanent
	case code >= http.StatusInternalServerError:
		return serverError
	default:
		return permanent
	}
}

func classifyConnection(err error) failureKind {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return permanent
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		switch op.Op {
		case "dial", "proxyconnect":
			return unreachable
		case "remote error": // A TLS alert: the server rejects our certificate.
			return permanent
		default:
			return dropped
		}
	}
	// The HTTP/2 transport exports few of its errors.
	brokenTransport := containsAny(err.Error(),
		"http2:", "stream error", "connection error", "server closed", "connection broken", "handshake timeout")
	if brokenTransport || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errIdle) {
		return dropped
	}
	return permanent
}

// rejectsContent recognises the 500s with which the server rejects what it was sent.
func rejectsContent(message string) bool {
	return containsAny(message,
		"failed to create typed", "field not declared in schema", "duplicate entries for key",
		"failed to create manager for existing fields", "failed to merge", "failed to prune", "failed to decode",
		"conversion", "to convert", "cannot convert", "converting", "cannot unmarshal", "unrecognized type",
		"merge key", "unknown patch type", "list element types", "patch list", "merging list", "but received a",
		"unable to find api field", "should not be set on objects to be created",
		"request is too large", "larger than max", "more than one PodDisruptionBudget",
	)
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

// responseError turns an unsuccessful response into a *apierrors.StatusError, whatever its body is.
func responseError(req *request, resp *http.Response) error {
	body, _ := readAtMost(resp, 16<<20) // The status code counts even if the body is incomplete.
	seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32)

	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" || status.Message == "" {
		text := strings.ToValidUTF8(strings.TrimSpace(string(body[:min(len(body), 512)])), "")
		err := apierrors.NewGenericServerResponse(resp.StatusCode, req.method, schema.GroupResource{}, "",
			text, int(seconds), true)
		err.ErrStatus.Message += fmt.Sprintf(" (%s %s)", req.method, req.path)
		return err
	}
	status.Status, status.Code = metav1.StatusFailure, int32(resp.StatusCode)
	if seconds > 0 {
		if status.Details == nil {
			status.Details = &metav1.StatusDetails{}
		}
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return typedStatusError(&apierrors.StatusError{ErrStatus: status})
}

func statusOf(err error) metav1.Status {
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refused.ErrStatus
	}
	return metav1.Status{}
}

func statusCode(err error) int { return int(statusOf(err).Code) }

func retryAfter(err error) time.Duration {
	if details := statusOf(err).Details; details != nil {
		return time.Duration(details.RetryAfterSeconds) * time.Second
	}
	return 0
}

// isNoSuchPath tells a 404 for a resource that is not served from one for a missing object.
func isNoSuchPath(err error) bool {
	status := statusOf(err)
	return status.Code == http.StatusNotFound && (status.Details == nil || status.Details.Name == "")
}
