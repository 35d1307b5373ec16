package ssh

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// givenLines stands for the file name of lines that came from no file.
const givenLines = "known hosts"

// knownHosts is the usable lines of several known_hosts files.
type knownHosts struct {
	callback ssh.HostKeyCallback
	lines    []knownLine
	sources  []knownFile
}

type knownFile struct{ name, text string }

type knownLine struct {
	file      string
	number    int
	authority bool
}

// loadKnownHosts returns previous, which may be nil, if that was made of the same text.
func loadKnownHosts(files []string, given []byte, previous *knownHosts) (*knownHosts, error) {
	var sources []knownFile
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read known hosts: %w", err)
		}
		sources = append(sources, knownFile{file, string(text)})
	}
	sources = append(sources, knownFile{givenLines, string(given)})
	if previous != nil && slices.Equal(sources, previous.sources) {
		return previous, nil
	}
	return parseKnownHosts(sources)
}

// parseKnownHosts skips the lines that it cannot read, as OpenSSH does; the library would refuse the file.
func parseKnownHosts(sources []knownFile) (*knownHosts, error) {
	known := &knownHosts{sources: sources}
	var usable bytes.Buffer
	add := func(file string, text []byte) {
		for i, line := range bytes.Split(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n")) {
			marker, hosts, key, _, _, err := ssh.ParseKnownHosts(withoutComment(line))
			if err != nil {
				continue
			}
			if marker != "" {
				usable.WriteString("@" + marker + " ")
			}
			fmt.Fprintf(&usable, "%s %s", strings.Join(hosts, ","), ssh.MarshalAuthorizedKey(key))
			known.lines = append(known.lines, knownLine{file, i + 1, marker == "cert-authority"})
		}
	}
	for _, source := range sources {
		add(source.name, []byte(source.text))
	}

	// The library reads only from files, and there may be no writable folder.
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	go func() {
		_, _ = usable.WriteTo(w)
		_ = w.Close()
	}()
	if known.callback, err = knownhosts.New(fmt.Sprintf("/dev/fd/%d", r.Fd())); err != nil {
		return nil, fmt.Errorf("read known hosts: %w", err)
	}
	return known, nil
}

// withoutComment cuts a line after its key: the parser takes a comment of a word or two at most.
func withoutComment(line []byte) []byte {
	fields, keep := bytes.Fields(line), 3
	if len(fields) > 0 && fields[0][0] == '@' {
		keep++
	}
	return bytes.Join(fields[:min(keep, len(fields))], []byte(" "))
}

func (k *knownHosts) verify(name string, key ssh.PublicKey) error {
	return k.callback(name, &net.TCPAddr{}, key)
}

// algorithms puts the key types on record for name first. A server has several keys,
// and one of another type would look like a changed key.
func (k *knownHosts) algorithms(name string) []string {
	var certificates, plain []string
	all := ssh.SupportedAlgorithms().HostKeys
	dummy, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](k.verify(name, dummy)); ok {
		for _, want := range mismatch.Want {
			switch {
			case k.lines[want.Line-1].authority:
				isPlain := func(a string) bool { return !strings.Contains(a, "-cert-") }
				certificates = slices.DeleteFunc(slices.Clone(all), isPlain)
			case want.Key.Type() == ssh.KeyAlgoRSA:
				plain = append(plain, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			default:
				plain = append(plain, want.Key.Type())
			}
		}
	}
	return slices.Concat(certificates, plain, []string{ssh.KeyAlgoED25519}, all)
}
