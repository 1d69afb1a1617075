package skill

import (
	"io/fs"
	"testing"

	"pincer/tools/tooltest"
)

func TestGivesTheBodyOrWhyNot(t *testing.T) {
	tool := New(func(name string) (string, error) {
		if name != "release" {
			return "", fs.ErrNotExist
		}
		return "steps", nil
	})
	if result, err := tooltest.Run(t, tool, tooltest.Args{"name": "release"}); err != nil || result.Text != "steps" {
		t.Errorf("got %q, %v", result.Text, err)
	}
	if _, err := tooltest.Run(t, tool, tooltest.Args{"name": "other"}); err == nil {
		t.Error("an unknown skill loaded")
	}
}
