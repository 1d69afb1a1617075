package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	loaderName = "load_tools"
	// A larger family is listed instead, since its schemas would crowd the window.
	maxFamilyLoad = 8
)

type loadArgs struct {
	Names []string `json:"names"`
}

func (r *Registry) loader() Tool {
	const description = "Get the arguments of a tool for special jobs, such as browser. Never for the tools above: they are ready to call."
	return New(loaderName, description, func(_ context.Context, args loadArgs) (Call, error) {
		if len(args.Names) == 0 {
			return Call{}, errors.New("names is empty; give the tools to load")
		}
		run := func(ctx context.Context, _ Grant) (Result, error) { return r.load(ctx, args.Names) }
		return Call{Target: strings.Join(args.Names, ", "), Run: run}, nil
	})
}

func (r *Registry) load(ctx context.Context, names []string) (Result, error) {
	var loaded []Tool
	var text strings.Builder
	for _, name := range names {
		found, err := r.resolve(ctx, name)
		switch {
		case err != nil && len(names) == 1:
			return Result{Text: err.Error(), Failed: true}, nil
		case err != nil:
			fmt.Fprintln(&text, err)
		case slices.Contains(namesOf(r.core), name):
			fmt.Fprintf(&text, "%s is ready; call it now.\n", name)
		case len(found) > maxFamilyLoad:
			fmt.Fprintf(&text, "%s has these tools; load the ones you need by name:\n", name)
			for _, tool := range found {
				fmt.Fprintf(&text, "%s: %.100s\n", tool.Name, firstSentence(tool.Description))
			}
		default:
			loaded = append(loaded, found...)
			fmt.Fprintf(&text, "Loaded %s.\n", strings.Join(namesOf(found), ", "))
		}
	}
	load, err := specs(loaded)
	return Result{Text: text.String(), Load: load}, err
}

// resolve returns the tool with this name, or every tool of a source.
func (r *Registry) resolve(ctx context.Context, name string) ([]Tool, error) {
	for _, source := range r.sources {
		if source.Name == strings.TrimSuffix(name, "__*") {
			family, err := source.Tools(ctx)
			if err == nil && len(family) == 0 {
				err = fmt.Errorf("%s has no tools", name)
			}
			return family, err
		}
	}
	tool, err := r.Find(ctx, name)
	return []Tool{tool}, err
}
