package shorten

import (
	"errors"
	"fmt"
	"reflect"
)

// MaxErrors is how many errors are listed before the rest are only counted.
const MaxErrors = 100

// Omitted is an error that stands for so many others.
type Omitted int

func (n Omitted) Error() string {
	return fmt.Sprintf("and %d more; fix the errors above to see them", int(n))
}

// Errors undoes errors.Join, and returns the first MaxErrors errors and the number of the others,
// which includes those that an earlier call has left out.
func Errors(errs ...error) (listed []error, omitted Omitted) {
	// An error with several %w unwraps as a join does, but has words of its own.
	join := reflect.TypeOf(errors.Join(errors.ErrUnsupported))
	var add func([]error)
	add = func(errs []error) {
		for _, err := range errs {
			if joined, ok := err.(interface{ Unwrap() []error }); ok && reflect.TypeOf(err) == join {
				add(joined.Unwrap())
			} else if earlier, ok := errors.AsType[Omitted](err); ok {
				omitted += earlier
			} else if err != nil && len(listed) == MaxErrors {
				omitted++
			} else if err != nil {
				listed = append(listed, err)
			}
		}
	}
	add(errs)
	return listed, omitted
}

// JoinErrors is errors.Join with a limit of MaxErrors. A last line counts the rest.
func JoinErrors(errs ...error) error {
	listed, omitted := Errors(errs...)
	if omitted > 0 {
		listed = append(listed, omitted)
	}
	return errors.Join(listed...)
}
