package testkit

import (
	"fmt"
	"strings"
	"testing"
)

// Has reports each part that is missing from got, as it prints.
func Has(t testing.TB, got any, parts ...string) {
	t.Helper()
	text := fmt.Sprint(got)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Check panics if a step of a test's set-up failed.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is Check for a step that gives a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
