package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// typeAt finds the type of the value under a dotted key; nil if there is none.
func typeAt(key []string) reflect.Type {
	t := reflect.TypeFor[layer]()
	for _, name := range key {
		if t = table(t); t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		at := slices.Index(keysOf(t), strings.ToLower(name))
		if at < 0 {
			return nil
		}
		t = t.Field(at).Type
	}
	return t
}

// table looks through pointers and lists.
func table(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// keysOf lists a table's keys, in the order of its fields.
func keysOf(t reflect.Type) []string {
	var keys []string
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" {
			keys = append(keys, name)
		}
	}
	return keys
}

func unknownKey(key []string) string {
	problem := fmt.Sprintf("unknown key %q", strings.Join(key, "."))
	known := len(key) - 1
	for known > 0 && typeAt(key[:known]) == nil {
		known--
	}
	if known > 0 && typeAt(key[known:]) != nil {
		return problem + "; it belongs above the first [table]"
	}
	return problem + "; the keys here are " + strings.Join(keysOf(table(typeAt(key[:max(known, 0)]))), ", ")
}

func wrongType(key []string) string {
	name, t := strings.Join(key, "."), typeAt(key)
	if t == nil {
		return name + " has the wrong type"
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	want := "a table, [" + name + "]"
	switch t.Kind() {
	case reflect.String:
		want = "text in quotes"
	case reflect.Int:
		want = "a whole number"
	case reflect.Float64:
		want = "a number"
	case reflect.Slice:
		if want = `a list, such as ["a", "b"]`; t.Elem().Kind() == reflect.Struct {
			want = "tables that each start with [[" + name + "]]"
		}
	}
	return name + " must be " + want
}
