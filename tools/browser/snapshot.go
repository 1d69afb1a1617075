package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/chromedp"

	"pincer/tools"
	"pincer/tools/content"
	"pincer/workspace/clip"
)

const (
	maxName   = 300
	maxLabel  = 60
	maxIndent = 12
	maxFrames = 20
)

// element is something that a ref stands for.
type element struct {
	node  cdp.BackendNodeID
	label string
}

// refs names the page's elements. No name is used twice, so one from an
// earlier page never hits something on this one.
type refs struct {
	count    int
	names    map[cdp.BackendNodeID]string
	elements map[string]element
}

func (r *refs) clear() {
	r.names, r.elements = map[cdp.BackendNodeID]string{}, map[string]element{}
}

func (j *journal) ref(e element) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	name, known := j.refs.names[e.node]
	if !known {
		j.refs.count++
		name = fmt.Sprint("e", j.refs.count)
	}
	j.refs.names[e.node], j.refs.elements[name] = name, e
	return name
}

func (j *journal) element(ref string) (element, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e, known := j.refs.elements["e"+strings.Trim(ref, "[]ref=@E ")]
	if !known {
		return e, fmt.Errorf("this page has no element %q; take a snapshot and use one of its refs", ref)
	}
	return e, nil
}

func (t *tab) snapshot(ctx context.Context, offset, limit int) (tools.Result, error) {
	o := outline{ctx: ctx, journal: t.journal}
	if err := o.frame("", 0); err != nil {
		return tools.Result{}, err
	}
	heading := t.heading(limit) + "\n"
	text, err := content.Page(cmp.Or(o.text.String(), "The page shows nothing."), offset, limit-len(heading))
	return tools.Result{Text: heading + text}, err
}

// outline writes the accessibility tree as indented lines.
type outline struct {
	ctx     context.Context
	journal *journal
	text    strings.Builder
	frames  int
}

type tree map[accessibility.NodeID]*accessibility.Node

func (o *outline) frame(id cdp.FrameID, depth int) error {
	o.frames++
	full, err := chromedp.Call(o.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{FrameID: id})
	if err != nil || len(full.Nodes) == 0 {
		return err
	}
	nodes := tree{}
	for _, node := range full.Nodes {
		nodes[node.NodeID] = node
	}
	o.walk(nodes, full.Nodes[0], depth, "")
	return nil
}

// walk writes a node and those below it, leaving out text that repeats said.
func (o *outline) walk(nodes tree, node *accessibility.Node, depth int, said string) {
	role, name := plain(node.Role), plain(node.Name)
	switch {
	case node.Ignored:
	case role == "InlineTextBox", role == "LineBreak", role == "ListMarker":
		return
	case role == "StaticText":
		if !strings.Contains(said, name) {
			o.line(depth, "text: "+name)
		}
		return
	case role == "RootWebArea":
		if name != "" {
			o.line(depth, "title: "+clip.Head(name, maxName))
		}
	case name != "" || focusable(node) || !slices.Contains([]string{"generic", "none", "paragraph", "LabelText", "MenuListPopup", "rowgroup", "strong", "emphasis", "code"}, role):
		o.line(depth, o.describe(node, role, name))
		depth, said = depth+1, clip.Head(name, maxName)+" "+clip.Head(plain(node.Value), maxName)
	}
	switch role {
	case "Iframe":
		o.iframe(node, depth)
	case "Date", "DateTime", "InputTime":
		return // the parts of a picker only distract from typing its value
	}
	for _, id := range node.ChildIDs {
		if child := nodes[id]; child != nil {
			o.walk(nodes, child, depth, said)
		}
	}
}

func (o *outline) iframe(node *accessibility.Node, depth int) {
	owner, err := chromedp.Call(o.ctx, dom.DescribeNode, dom.DescribeNodeParams{BackendNodeID: node.BackendDOMNodeID})
	if err != nil || owner.Node.FrameID == "" || o.frames > maxFrames || o.frame(owner.Node.FrameID, depth) != nil {
		o.line(depth, "(not readable from here; open its address or take a screenshot)")
	}
}

func (o *outline) describe(node *accessibility.Node, role, name string) string {
	line := role
	if name != "" {
		line += fmt.Sprintf(" %q", clip.Head(name, maxName))
	}
	if node.BackendDOMNodeID != 0 && (focusable(node) || slices.Contains([]string{"button", "option", "menuitem", "tab", "treeitem", "listitem", "image"}, role)) {
		line += " [" + o.journal.ref(element{node.BackendDOMNodeID, clip.Head(line, maxLabel)}) + "]"
	}
	if value := plain(node.Value); value != "" {
		line += fmt.Sprintf(" value=%q", clip.Head(value, maxName))
	}
	for _, property := range node.Properties {
		switch value := plain(property.Value); property.Name {
		case "checked", "pressed", "selected", "expanded", "disabled", "required", "invalid":
			if value != "false" {
				line += " " + strings.TrimSuffix(string(property.Name)+"="+value, "=true")
			}
		case "url":
			if role == "link" {
				line += " " + clip.Head(value, maxName)
			}
		}
	}
	return line
}

func (o *outline) line(depth int, text string) {
	fmt.Fprintf(&o.text, "%*s%s\n", min(depth, maxIndent)*2, "", text)
}

func focusable(node *accessibility.Node) bool {
	return slices.ContainsFunc(node.Properties, func(p *accessibility.Property) bool {
		return p.Name == accessibility.PropertyNameFocusable && plain(p.Value) == "true"
	})
}

// plain is a value as one line of text.
func plain(value *accessibility.Value) string {
	if value == nil {
		return ""
	}
	var text string
	if json.Unmarshal(value.Value, &text) != nil {
		return string(value.Value)
	}
	return strings.Join(strings.Fields(text), " ")
}
