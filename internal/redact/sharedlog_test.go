package redact

import (
	"strings"
	"testing"
)

func TestSharedLogHidesSecretsAndKeepsTheCause(t *testing.T) {
	for line, kept := range map[string]string{
		`"Unhandled Error" err="container &Container{Name:db,Image:db,Env:[]EnvVar{EnvVar{Name:DSN,Value:hunter22,` +
			`ValueFrom:nil,},},} start failed in pod db_shop: ErrImagePull"`: "in pod db_shop: ErrImagePull",
		`"ExecSync cmd failed" err="timeout" cmd=["mysql","-phunter22"]`:                 `err="timeout"`,
		`GET https://cdn.example/blob?X-Amz-Signature=hunter22&part=1: 403`:              "&part=1: 403",
		`FLAG: --oidc-client-secret="hunter22"`:                                          "--oidc-client-secret",
		`{"user":"root","password":"hunter22"}`:                                          `"user":"root"`,
		`Authorization: Bearer hunter22 was refused`:                                     "was refused",
		`invalid eyJhbGciOi.hunter22.c2ln from 10.0.0.1`:                                 "from 10.0.0.1",
		"a\n-----BEGIN RSA PRIVATE KEY-----\nhunter22\n-----END RSA PRIVATE KEY-----\nb": "\nb",
		`proxyconnect http://me:hunter22@proxy.example: refused`:                         "proxy.example: refused",
	} {
		if got := SharedLog(line); strings.Contains(got, "hunter22") || !strings.Contains(got, kept) {
			t.Errorf("%s\nbecame %s", line, got)
		}
	}
}

func TestValuesKeepsAListOfErrors(t *testing.T) {
	var r Redactor
	r.Add("hunter22")
	if got := r.Values(`err="[failed to pull, hunter22 was refused]"`); got !=
		`err="[failed to pull, (hidden) was refused]"` {
		t.Error(got)
	}
}
