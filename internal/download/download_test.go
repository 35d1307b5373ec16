package download

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const content = "0123456789"

var contentSum = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))

// serve returns a URL with credentials in it, which no error may show.
func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL + "/file?token=hunter2")
	u.User = url.UserPassword("me", "hunter2")
	return u
}

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

func save(t *testing.T, f File, existing string) (string, error) {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	_, _ = out.WriteString(existing)
	_, err = Client{}.Save(t.Context(), f, out)
	got, _ := os.ReadFile(out.Name())
	return string(got), err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestSaveRequestsOnlyWhatIsMissing(t *testing.T) {
	for existing, want := range map[string]int32{"": 1, "0123": 1, content: 0, "xx": 2, content + "x": 2} {
		var requests atomic.Int32
		u := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 && (r.Header.Get("Range") != "") != (existing != "") {
				t.Errorf("after %q the range is %q", existing, r.Header.Get("Range"))
			}
			serveContent(w, r)
		})
		got, err := save(t, File{URL: u, SHA256: contentSum, MaxBytes: 100}, existing)
		if got != content || err != nil || requests.Load() != want {
			t.Errorf("after %q: got %q, %v in %d requests", existing, got, err, requests.Load())
		}
	}
}

func TestSaveKeepsNothingThatFailsItsChecksum(t *testing.T) {
	u := serve(t, serveContent)
	for _, f := range []File{{URL: u, SHA256: "0", MaxBytes: 100}, {URL: u, SHA256: contentSum, MaxBytes: 9}} {
		got, err := save(t, f, "")
		if wantError(t, err, "not the published"); got != "" {
			t.Errorf("it kept %q", got)
		}
	}
}

func TestBytesRetriesAndLimitsTheSize(t *testing.T) {
	var requests atomic.Int32
	u := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write(make([]byte, 2048))
	})
	if got, err := (Client{}).Bytes(t.Context(), u, 2048); len(got) != 2048 || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	_, err := Client{}.Bytes(t.Context(), u, 1024)
	wantError(t, err, "larger than 1 KiB")
	_, err = Client{}.Bytes(t.Context(), serve(t, http.NotFound), 1024)
	wantError(t, err, "/file: the server answered 404 Not Found")
}

func TestAPathJoinedToABareHost(t *testing.T) {
	mirror := &url.URL{Scheme: "http", Host: serve(t, serveContent).Host}
	if got, err := (Client{}).Bytes(t.Context(), mirror.JoinPath("file"), 1024); string(got) != content {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRedirectToPlainHTTPIsRefused(t *testing.T) {
	plain := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.String(), http.StatusFound))
	defer secure.Close()
	u, _ := url.Parse(secure.URL)
	err := Client{Transport: secure.Client().Transport}.Stream(t.Context(), u, func(io.Reader, int64) error {
		return nil
	})
	if !errors.Is(err, errInsecureRedirect) || isTemporary(err) {
		t.Errorf("got %v", err)
	}
}

func TestFindChecksum(t *testing.T) {
	other := strings.Repeat("0", 64)
	for list, want := range map[string]string{
		"\ufeff" + strings.ToUpper(contentSum) + "\r\n": contentSum,
		other + "  b\n" + contentSum + " *dist/a\n":     contentSum,
		other + "  b\n" + other + "  c\n":               "",
		strings.Repeat("x", 64):                         "",
	} {
		if got, ok := FindChecksum([]byte(list), "a"); got != want || ok != (want != "") {
			t.Errorf("%q: got %q", list, got)
		}
	}
}
