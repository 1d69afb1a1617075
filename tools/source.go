package tools

import (
	"context"
	"slices"
	"strings"
)

// Source is a family of tools that is only known once something has started,
// such as an MCP server's. The whole family costs one line of the prompt.
type Source struct {
	// Name is the family's name; each of its tools is called Name + "__" + more.
	Name string
	// Summary is its line in the prompt.
	Summary string
	// Tools starts the family if need be, and lists it.
	Tools func(ctx context.Context) ([]Tool, error)
}

func (s Source) owns(tool string) bool { return strings.HasPrefix(tool, s.Name+"__") }

// wholeIn reports whether names has the family itself, as NAME or NAME__*.
func (s Source) wholeIn(names []string) bool {
	return slices.Contains(names, s.Name) || slices.Contains(names, s.Name+"__*")
}

func (s Source) drop(unwanted func(Tool) bool) Source {
	all := s.Tools
	s.Tools = func(ctx context.Context) ([]Tool, error) {
		family, err := all(ctx)
		return slices.DeleteFunc(slices.Clone(family), unwanted), err
	}
	return s
}
