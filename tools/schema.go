package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schema is a tool's arguments, as sent to the model and as checked.
type schema struct {
	wire json.RawMessage
	root *jsonschema.Schema
	// resolved is nil for a foreign schema, whose owner does the checking.
	resolved *jsonschema.Resolved
}

func compile(root *jsonschema.Schema) (*schema, error) {
	simplify(root)
	wire, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	resolved, err := root.Resolve(nil)
	return &schema{wire: wire, root: root, resolved: resolved}, err
}

func adopt(wire json.RawMessage) *schema {
	root := new(jsonschema.Schema)
	if json.Unmarshal(wire, root) != nil {
		root = new(jsonschema.Schema) // an unreadable schema only turns coercion off
	}
	return &schema{wire: wire, root: root}
}

// simplify removes what costs tokens, or what some servers refuse: lists of
// types, bounds of Go's integers, and objects without properties.
func simplify(s *jsonschema.Schema) {
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	s.Minimum, s.Maximum = nil, nil
	if s.AdditionalProperties != nil && s.AdditionalProperties.Not != nil {
		s.AdditionalProperties = nil
		if s.Properties == nil {
			s.Properties = map[string]*jsonschema.Schema{}
		}
	}
	for _, property := range s.Properties {
		simplify(property)
	}
	if s.Items != nil {
		simplify(s.Items)
	}
}

func (s *schema) validate(raw json.RawMessage) (json.RawMessage, []string, error) {
	var args map[string]json.RawMessage
	if err := json.Unmarshal(raw, &args); err != nil || args == nil {
		return nil, nil, errors.New("they must be one JSON object")
	}
	var repairs []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		property, known := s.root.Properties[name]
		switch {
		case s.resolved != nil && string(args[name]) == "null":
			delete(args, name)
		case known && property != nil:
			if value, ok := coerce(args[name], property); ok {
				args[name] = value
				repairs = append(repairs, fmt.Sprintf("read %s as %s", name, property.Type))
			}
		case s.resolved != nil:
			// Ignoring one could be harmful: think of a "cwd" beside "rm *".
			return nil, nil, fmt.Errorf("there is no argument %q", name)
		}
	}
	valid, err := json.Marshal(args)
	if err != nil || s.resolved == nil {
		return valid, repairs, err
	}
	for _, name := range s.root.Required {
		if _, ok := args[name]; !ok {
			return nil, nil, fmt.Errorf("%q is missing", name)
		}
	}
	var instance any
	if err := json.Unmarshal(valid, &instance); err != nil {
		return nil, nil, err
	}
	return valid, repairs, s.resolved.Validate(instance)
}

// coerce converts a value to the type that its schema wants, where only one
// reading is possible.
func coerce(value json.RawMessage, want *jsonschema.Schema) (json.RawMessage, bool) {
	var text string
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		kind := kindOf(value)
		if want.Type == "string" && (kind == "number" || kind == "boolean") {
			return fmt.Appendf(nil, "%q", value), true
		}
		whole, isWhole := bytes.CutSuffix(value, []byte(".0"))
		return whole, isWhole && want.Type == "integer"
	}
	inner := []byte(strings.TrimSpace(text))
	switch want.Type {
	case "boolean":
		inner = bytes.ToLower(inner)
		return inner, kindOf(inner) == "boolean"
	case "integer", "number":
		return inner, kindOf(inner) == "number"
	case "object":
		return inner, kindOf(inner) == "object"
	case "array":
		if kindOf(inner) == "array" {
			return inner, true
		}
		return fmt.Appendf(nil, "[%s]", value), want.Items != nil && want.Items.Type == "string"
	}
	return nil, false
}

func kindOf(value []byte) string {
	if !json.Valid(value) {
		return ""
	}
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

// signature lists the arguments in a line, for a model that got them wrong.
func (s *schema) signature() string {
	names := s.root.PropertyOrder
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(s.root.Properties))
	}
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = name
		if !slices.Contains(s.root.Required, name) {
			parts[i] += "?"
		}
		if property := s.root.Properties[name]; property != nil && property.Type != "" {
			parts[i] += ": " + property.Type
		}
	}
	return strings.Join(parts, ", ")
}
