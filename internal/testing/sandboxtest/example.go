package sandboxtest

import (
	"context"
	"log"
	"testing"
)

// InExample stands in for the test that an Example function does not have.
// It serves Shared and Server.Namespace, and panics on failure.
type InExample struct{ testing.TB }

func (InExample) Helper()                           {}
func (InExample) Context() context.Context          { return context.Background() }
func (InExample) Fatal(args ...any)                 { log.Panic(args...) }
func (InExample) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
