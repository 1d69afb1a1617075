package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
)

// Registry is the set of tools that an agent may call.
type Registry struct {
	// core tools are offered in every request; the rest wait for load_tools.
	core     []Tool
	onDemand []Tool
	sources  []Source
}

// NewRegistry collects tools. It adds load_tools if there is anything to load.
func NewRegistry(core, onDemand []Tool, sources []Source) *Registry {
	r := &Registry{core: slices.Clip(core), onDemand: onDemand, sources: sources}
	if len(onDemand)+len(sources) > 0 {
		r.core = append(r.core, r.loader())
	}
	return r
}

// Only narrows the registry to the named tools, which are then all offered.
// A source is kept whole by its name or "NAME__*", and in part by its tools' names.
func (r *Registry) Only(names []string) *Registry {
	unwanted := func(t Tool) bool { return t.Name == loaderName || !slices.Contains(names, t.Name) }
	core := slices.DeleteFunc(slices.Concat(r.core, r.onDemand), unwanted)
	var sources []Source
	for _, source := range r.sources {
		switch {
		case source.wholeIn(names):
			sources = append(sources, source)
		case slices.ContainsFunc(names, source.owns):
			sources = append(sources, source.drop(unwanted))
		}
	}
	return NewRegistry(core, nil, sources)
}

// Without removes the named tools and sources.
func (r *Registry) Without(names ...string) *Registry {
	unwanted := func(t Tool) bool { return t.Name == loaderName || slices.Contains(names, t.Name) }
	var sources []Source
	for _, source := range r.sources {
		if !source.wholeIn(names) {
			sources = append(sources, source.drop(unwanted))
		}
	}
	return NewRegistry(
		slices.DeleteFunc(slices.Clone(r.core), unwanted),
		slices.DeleteFunc(slices.Clone(r.onDemand), unwanted),
		sources,
	)
}

// Offered returns the tools that go in every request.
func (r *Registry) Offered() ([]event.ToolSpec, error) { return specs(r.core) }

// Index returns a name and a short line for all that loads on demand.
func (r *Registry) Index() []event.Item {
	var lines []event.Item
	for _, tool := range r.onDemand {
		lines = append(lines, event.Item{Value: tool.Name, Detail: firstSentence(tool.Description)})
	}
	for _, source := range r.sources {
		lines = append(lines, event.Item{Value: source.Name, Detail: source.Summary})
	}
	return lines
}

// Has reports whether a name may be callable, without starting any source.
func (r *Registry) Has(name string) bool {
	_, found := r.builtIn(name)
	return found || slices.ContainsFunc(r.sources, func(s Source) bool { return s.Name == name || s.owns(name) })
}

// Names lists the tools and sources.
func (r *Registry) Names() []string {
	names := namesOf(slices.Concat(r.core, r.onDemand))
	for _, source := range r.sources {
		names = append(names, source.Name+"__*")
	}
	return names
}

// Find returns the named tool, or an error that says which tools exist.
func (r *Registry) Find(ctx context.Context, name string) (Tool, error) {
	if tool, found := r.builtIn(name); found {
		return tool, nil
	}
	known := r.Names()
	for _, source := range r.sources {
		if !source.owns(name) {
			continue
		}
		family, err := source.Tools(ctx)
		if err != nil {
			return Tool{}, err
		}
		known = namesOf(family)
		if at := slices.Index(known, name); at >= 0 {
			return family[at], nil
		}
	}
	return Tool{}, fmt.Errorf("there is no tool named %q. Use one of: %s", name, strings.Join(known, ", "))
}

func (r *Registry) builtIn(name string) (Tool, bool) {
	for _, list := range [][]Tool{r.core, r.onDemand} {
		if at := slices.IndexFunc(list, func(t Tool) bool { return t.Name == name }); at >= 0 {
			return list[at], true
		}
	}
	return Tool{}, false
}

func specs(list []Tool) ([]event.ToolSpec, error) {
	all := make([]event.ToolSpec, len(list))
	for i, tool := range list {
		var err error
		if all[i], err = tool.Spec(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func namesOf(list []Tool) []string {
	names := make([]string, len(list))
	for i, tool := range list {
		names[i] = tool.Name
	}
	return names
}

func firstSentence(text string) string {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	text, _, _ = strings.Cut(text, ". ")
	return strings.TrimSuffix(text, ".")
}
