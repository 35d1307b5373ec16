package store

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

// fakeTransport answers in this process, so that no request leaves it.
type fakeTransport func(*http.Request) (*http.Response, error)

func (f fakeTransport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// deleteRequest returns the request that a store with these options makes.
func deleteRequest(t *testing.T, o S3Options, answer error) (request *http.Request, _ error) {
	t.Helper()
	o.Bucket, o.Folder, o.AccessKey, o.SecretKey = "backups", "a", "user", "sesame"
	o.Transport = fakeTransport(func(r *http.Request) (*http.Response, error) {
		if request = r; answer != nil {
			return nil, answer
		}
		return &http.Response{
			StatusCode: http.StatusNoContent, Body: io.NopCloser(strings.NewReader("")), Request: r,
		}, nil
	})
	s, err := NewS3(o)
	if err != nil {
		t.Fatal(err)
	}
	err = s.Delete(t.Context(), "x")
	return request, err
}

func TestS3CallsTheEndpointThatIsNamed(t *testing.T) {
	for _, test := range []struct{ endpoint, region, wantRegion string }{
		{"https://s3.eu-west-1.amazonaws.com", "", "eu-west-1"},
		{"https://s3.dualstack.eu-west-1.amazonaws.com", "", "eu-west-1"},
		{"https://s3.cn-north-1.amazonaws.com.cn", "", "cn-north-1"},
		{"https://s3.example:9000", "", "us-east-1"},
		{"https://s3.example", "garage", "garage"},
	} {
		r, err := deleteRequest(t, S3Options{Endpoint: test.endpoint, Region: test.region}, nil)
		if err != nil || r.URL.String() != test.endpoint+"/backups/a/x" ||
			!strings.Contains(r.Header.Get("Authorization"), "/"+test.wantRegion+"/s3/") {
			t.Errorf("%s: got %s with %s, %v", test.endpoint, r.URL, r.Header.Get("Authorization"), err)
		}
	}
}

func TestS3SaysWhyItCallsAnotherHost(t *testing.T) {
	_, err := deleteRequest(t, S3Options{Endpoint: "https://s3.amazonaws.com", Region: "eu-west-1"},
		errors.New("not allowed"))
	want := "not allowed; for region eu-west-1, requests for s3.amazonaws.com go to s3.eu-west-1.amazonaws.com"
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestS3TakesTemporaryKeysAndVirtualHosts(t *testing.T) {
	r, err := deleteRequest(t,
		S3Options{Endpoint: "https://s3.example", VirtualHosted: true, SessionToken: "token"}, nil)
	if err != nil || r.URL.String() != "https://backups.s3.example/a/x" ||
		r.Header.Get("X-Amz-Security-Token") != "token" {
		t.Errorf("got %s with %v, %v", r.URL, r.Header, err)
	}
}
