package apply

import (
	"context"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestEveryOptionReachesTheEngine(t *testing.T) {
	opts := Options{
		MaxPrune: new(intstr.FromInt32(1)), Timeout: 1,
		OnProgress: func(Progress) {}, Remedy: func(Reason, ObjectID) string { return "" },
		Approve: func(context.Context, Change) error { return nil },
	}
	public := reflect.ValueOf(&opts).Elem()
	for i := range public.NumField() {
		if field := public.Field(i); field.Kind() == reflect.Bool {
			field.SetBool(true)
		} else if field.Kind() == reflect.String {
			field.SetString("set")
		}
	}
	converted := reflect.ValueOf(opts.internal())
	for i := range public.NumField() {
		name := public.Type().Field(i).Name
		if field := converted.FieldByName(name); !field.IsValid() || field.IsZero() {
			t.Errorf("Options.%s is not converted", name)
		}
	}
}
