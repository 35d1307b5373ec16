// Package sopsfile recognises the files that SOPS has encrypted.
package sopsfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/internal/text/decode"
)

// ErrEncrypted is for encrypted content that nothing has decrypted.
var ErrEncrypted = errors.New("this is encrypted with SOPS, and is never applied as it is; " +
	"only the pando command decrypts, and of an addon's sources only local files")

// ownKind is the resource of sops-secrets-operator, which is meant to be applied encrypted.
const ownKind = "SopsSecret"

var (
	yamlMetadata   = regexp.MustCompile(`(?m)^sops:\s*\n(?:[ \t].*\n)*?[ \t]+mac: "?ENC\[`)
	yamlOwnKind    = regexp.MustCompile(`(?m)^kind: ` + ownKind + `\s*$`)
	dotenvMetadata = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMetadata    = regexp.MustCompile(`(?ms)^\[sops\]\s*$.*^mac *= ENC\[`)
)

// Normalize returns an encrypted file as sops wrote it, whatever an editor or Git has made of its encoding and its
// line ends. What is not text stays as it is, so that it is still recognised, and never applied encrypted.
func Normalize(data []byte) []byte {
	if text, err := decode.Text(data); err == nil {
		return text
	}
	return data
}

// Format returns the --input-type of sops for an encrypted file, and "" for any other.
func Format(data []byte) string {
	data = Normalize(data)
	if !bytes.Contains(data, []byte("ENC[AES256_GCM,")) {
		return ""
	}
	var fields map[string]any
	isJSON := json.Unmarshal(data, &fields) == nil && IsEncrypted(fields)
	_, hasData := fields["data"].(string)
	switch {
	case isJSON && hasData && len(fields) == 2:
		return "binary"
	case isJSON:
		return "json"
	case yamlMetadata.Match(data) && !yamlOwnKind.Match(data):
		return "yaml"
	case dotenvMetadata.Match(data):
		return "dotenv"
	case iniMetadata.Match(data):
		return "ini"
	}
	return ""
}

// IsEncrypted reports whether a decoded YAML or JSON document is encrypted.
func IsEncrypted(document map[string]any) bool {
	metadata, _ := document["sops"].(map[string]any)
	mac, _ := metadata["mac"].(string)
	return strings.HasPrefix(mac, "ENC[") && document["kind"] != ownKind
}
