package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pincer/tools"
	"pincer/tools/tooltest"
)

type sample struct {
	Path  string   `json:"path" jsonschema:"where"`
	Count int      `json:"count,omitempty"`
	All   bool     `json:"all,omitempty"`
	Names []string `json:"names,omitempty"`
}

func named(name string) tools.Tool {
	return tools.New(name, "Does a thing. Not for others.", func(context.Context, sample) (tools.Call, error) { return tools.Call{}, nil })
}

func TestSchemaIsDerivedAndPlain(t *testing.T) {
	spec, err := named("t").Spec()
	const want = `{"type":"object","properties":{"path":{"type":"string","description":"where"},"count":{"type":"integer"},` +
		`"all":{"type":"boolean"},"names":{"type":"array","items":{"type":"string"}}},"required":["path"]}`
	if err != nil || string(spec.Schema) != want {
		t.Errorf("got %s (%v)", spec.Schema, err)
	}
}

func TestValidate(t *testing.T) {
	for args, want := range map[string]string{
		`{"path":"a","count":null}`:             `{"path":"a"}`,
		`{"path":7,"count":" 2 ","all":"True"}`: `{"all":true,"count":2,"path":"7"}`,
		`{"path":"2","count":3.0,"names":"x"}`:  `{"count":3,"names":["x"],"path":"2"}`,
		`{"path":"a","names":"[\"x\"]"}`:        `{"names":["x"],"path":"a"}`,
		`{"count":1}`:                           `"path" is missing. Call it as t(path: string, count?: integer`,
		`{"path":"a","cwd":"b"}`:                `no argument "cwd"`,
		`{"path":"a","count":"many"}`:           `count`,
		`{"path":"a","count":1.5}`:              `count`,
		`[]`:                                    `one JSON object`,
	} {
		valid, _, err := named("t").Validate(json.RawMessage(args))
		if want[0] == '{' && string(valid) != want || want[0] != '{' && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %s (%v), want %s", args, valid, err, want)
		}
	}
}

func family(name string, size int) tools.Source {
	return tools.Source{Name: name, Tools: func(context.Context) (list []tools.Tool, _ error) {
		for i := range size {
			list = append(list, named(fmt.Sprint(name, "__t", i)))
		}
		return list, nil
	}}
}

func TestLoading(t *testing.T) {
	registry := tools.NewRegistry(nil, []tools.Tool{named("extra")}, []tools.Source{family("few", 2), family("many", 50)})
	loader, err := registry.Find(t.Context(), "load_tools")
	if err != nil {
		t.Fatal(err)
	}
	result, err := tooltest.Run(t, loader, tooltest.Args{"names": []string{"extra", "few", "many", "many__t7", "nope", "load_tools"}})
	if err != nil || len(result.Load) != 4 || !strings.Contains(result.Text, "many__t49: Does a thing\n") || !strings.Contains(result.Text, `"nope"`) {
		t.Errorf("loaded %d tools (%v):\n%s", len(result.Load), err, result.Text)
	}

	for how, narrow := range map[string]*tools.Registry{
		"only":          registry.Only([]string{"many__t1"}),
		"without":       registry.Without("many__t2", "few", "extra"),
		"without a set": registry.Without("many__t2", "few__*", "extra"),
	} {
		for name, want := range map[string]bool{"many__t1": true, "many__t2": false, "few__t1": false, "extra": false} {
			if _, err := narrow.Find(t.Context(), name); (err == nil) != want {
				t.Errorf("%s: finding %s gave %v", how, name, err)
			}
		}
	}
}

func FuzzClip(f *testing.F) {
	f.Add(strings.Repeat("山川 line\n", 100), 200)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		limit = 50 + limit&0xff
		got := tools.Clip(text, limit, "")
		if len(got) > limit || utf8.ValidString(text) && !utf8.ValidString(got) || len(text) <= limit && got != text {
			t.Errorf("%q in %d bytes is %q", text, limit, got)
		}
	})
}
