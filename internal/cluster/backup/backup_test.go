package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

const peerURL = "http://127.0.0.1:0"

func startEtcd(t testing.TB, dir string) *clientv3.Client {
	t.Helper()
	config, anyPort := embed.NewConfig(), []url.URL{*must(url.Parse(peerURL))}
	config.Dir, config.Name, config.InitialCluster = dir, "h1", "h1="+peerURL
	config.ListenPeerUrls, config.AdvertisePeerUrls, config.ListenClientUrls, config.AdvertiseClientUrls = anyPort,
		anyPort, anyPort, anyPort
	config.ZapLoggerBuilder, config.UnsafeNoFsync = embed.NewZapLoggerBuilder(zap.NewNop()), true
	server := must(embed.StartEtcd(config))
	t.Cleanup(server.Close)
	<-server.Server.ReadyNotify()
	return v3client.New(server.Server)
}

func sample(t testing.TB) *Backup {
	t.Helper()
	client := startEtcd(t, t.TempDir())
	must(client.Put(t.Context(), "/registry/a", "kept"))
	b := &Backup{
		Header: Header{Cluster: "edge", Kubernetes: "v1.34.3", Taken: time.Unix(1_800_000_000, 0).UTC(), Host: "h1"},
		Spec:   []byte(`{"kind":"Cluster"}`),
		Files: map[string][]byte{
			"/etc/kubernetes/pki/ca.key": []byte("s3cret"), "/etc/kubernetes/pki/etcd/ca.crt": []byte("cert"),
		},
	}
	stream := must(client.SnapshotWithVersion(t.Context())).Snapshot
	defer stream.Close()
	check(t, b.SetSnapshot(stream))
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func TestAnEtcdStartsFromABackup(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	written, path := sample(t), filepath.Join(t.TempDir(), "edge.backup")
	check(t, written.WriteFile(path, must(Recipients(nil, "right"))...))
	if info := must(os.Stat(path)); info.Mode() != 0o600 || bytes.Contains(must(os.ReadFile(path)), []byte("s3cret")) {
		t.Errorf("the file has mode %s, or is not encrypted", info.Mode())
	}
	b := must(Open(path, must(Identities(nil, "right"))...))
	defer b.Close()
	if diff := cmp.Diff([]any{written.Header, written.Spec, written.Files},
		[]any{b.Header, b.Spec, b.Files}); diff != "" || b.Etcd.Keys != 1 {
		t.Fatal(diff, b.Etcd)
	}

	// The second restore must also be ahead of all that clients saw after the first.
	seen := b.Etcd.Revision
	for _, now := range []time.Time{b.Taken, b.Taken.Add(time.Second)} {
		dir := t.TempDir()
		check(t, b.MemberFiles("h1", peerURL, now, func(path string, content io.Reader, size int64) error {
			path = filepath.Join(dir, path)
			check(t, os.MkdirAll(filepath.Dir(path), 0o700))
			return os.WriteFile(path, must(io.ReadAll(io.LimitReader(content, size))), 0o600)
		}))
		client := startEtcd(t, dir)
		if got := must(client.Get(t.Context(), "/", clientv3.WithPrefix())); len(got.Kvs) != 1 ||
			string(got.Kvs[0].Value) != "kept" {
			t.Errorf("restored %v", got.Kvs)
		}
		_, err := client.Get(t.Context(), "/registry/a", clientv3.WithRev(seen))
		wantError(t, err, "compacted")
		seen = must(client.Put(t.Context(), "/registry/b", "later")).Header.Revision
	}
	if left := must(filepath.Glob(os.Getenv("TMPDIR") + "/pando-*")); len(left) > 0 {
		t.Errorf("plain text was left in %s", left)
	}
}

type entry struct {
	name    string
	content []byte
}

func untar(r io.Reader) (entries []entry) {
	archive := tar.NewReader(r)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		if header.Typeflag == tar.TypeReg {
			entries = append(entries, entry{header.Name, must(io.ReadAll(archive))})
		}
	}
	return entries
}

func tarOf(entries []entry) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, e := range entries {
		_ = archive.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.content))})
		_, _ = archive.Write(e.content)
	}
	_ = archive.Close()
	return out.Bytes()
}

func seal(archive []byte, key *age.X25519Identity) []byte {
	var out bytes.Buffer
	encrypted := must(age.Encrypt(&out, key.Recipient()))
	compressed := gzip.NewWriter(encrypted)
	must(compressed.Write(archive))
	_, _ = compressed.Close(), encrypted.Close()
	return out.Bytes()
}

// The file is what the first release wrote, with the key beside it. It must open for good: never rewrite it.
func format1() ([]byte, *age.X25519Identity, []entry) {
	file, key := must(os.ReadFile("testdata/format1.backup")), must(Identities([]string{"testdata/format1.key"}, ""))[0]
	return file, key.(*age.X25519Identity), untar(must(gzip.NewReader(must(age.Decrypt(bytes.NewReader(file), key)))))
}

func TestFormat1StaysReadable(t *testing.T) {
	file, key, _ := format1()
	b := must(Read(bytes.NewReader(file), key))
	defer b.Close()
	if b.Cluster != "edge" || b.Etcd.Keys != 1 || string(b.Files["/etc/kubernetes/pki/ca.key"]) != "s3cret" {
		t.Errorf("got %+v", b.Header)
	}
}

func TestBadBackupsAreRefused(t *testing.T) {
	file, key, entries := format1()
	last := len(entries) - 1
	with := func(i int, e entry) []byte { return seal(tarOf(slices.Replace(slices.Clone(entries), i, i+1, e)), key) }
	flipped := func(data []byte, at int) []byte {
		data = slices.Clone(data)
		data[at]++
		return data
	}
	noise := bytes.Repeat([]byte{7}, len(entries[last].content)-sha256.Size)
	sum := sha256.Sum256(noise)
	for _, c := range []struct {
		name string
		file []byte
		want string
	}{
		{"empty", nil, "not a backup"},
		{"a bare snapshot", entries[last].content, "not a backup"},
		{"another key", seal(tarOf(entries), must(age.GenerateX25519Identity())),
			"not the one that it was written with"},
		{"cut short", file[:len(file)-1], "damaged"},
		{"a flipped bit", flipped(file, len(file)/2), "damaged"},
		{"another archive", with(0, entry{"photo.jpg", nil}), "not a backup of Pando's"},
		{"a later format", with(0, entry{headerName, []byte(`{"cluster":{},"formatVersion":2}`)}), "newer Pando"},
		{"a path that leads out", with(2, entry{"files/../../etc/passwd", nil}), "leads out"},
		{"a huge key", with(2, entry{"files/a", make([]byte, maxEntry+1)}), "larger than"},
		{"no snapshot", seal(tarOf(entries[:last]), key), "damaged"},
		{"a size that lies", with(0, entry{headerName,
			must(json.Marshal(Header{FormatVersion: 1, Etcd: SnapshotInfo{Size: 1 << 60}}))}), "bytes, not"},
		{"a changed snapshot",
			with(last, entry{snapshotName, flipped(entries[last].content, 5000)}), "etcd's checksum"},
		{"no database", with(last, entry{snapshotName, append(noise, sum[:]...)}), "is corrupt"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Read(bytes.NewReader(c.file), key)
			wantError(t, err, c.want)
		})
	}
}

func TestKeys(t *testing.T) {
	_, key, _ := format1()
	list := filepath.Join(t.TempDir(), "team")
	check(t, os.WriteFile(list, []byte("# the team\r\n"+key.Recipient().String()+"\r\n"), 0o600))
	if got := must(Recipients([]string{list, key.Recipient().String()}, "ignored")); len(got) != 2 {
		t.Errorf("got %d recipients", len(got))
	}
	for want, err := range map[string]error{
		"--recipient":        second(Recipients(nil, "")),
		"--identity":         second(Identities(nil, "")),
		"recipient 1":        second(Recipients([]string{key.String()}, "")),
		"not the key itself": second(Identities([]string{key.String()}, "")),
		"no age private key": second(Identities([]string{list}, "")),
	} {
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), key.String()) {
			t.Errorf("%q shows the key", err)
		}
	}
}

func second[T any](_ T, err error) error { return err }

// FuzzReadArchive changes what lies under the encryption, which guards against chance but not against a key's holder.
func FuzzReadArchive(f *testing.F) {
	_, _, entries := format1()
	f.Add(entries[0].content, uint(0), []byte{})
	f.Add(entries[0].content, uint(124), []byte("77777777777"))
	f.Fuzz(func(t *testing.T, header []byte, at uint, patch []byte) {
		archive := tarOf(append([]entry{{headerName, header}}, entries[1:]...))
		copy(archive[at%uint(len(archive)):], patch)
		b := &Backup{Files: map[string][]byte{}}
		defer b.Close()
		if b.readArchive(bytes.NewReader(archive)) != nil {
			return
		}
		for path := range b.Files {
			if path != filepath.Clean(path) || b.Etcd.Keys != 1 {
				t.Errorf("accepted %q, %+v", path, b.Etcd)
			}
		}
	})
}
