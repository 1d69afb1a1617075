package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// These scripts run on an element. Each returns "" to go on with real input,
// "done" if it did the work itself, or the reason that nothing can be done.
const (
	beforeClick = `function () {
  if (!this.isConnected) return "it is no longer on the page";
  if (this.matches(":disabled")) return "it is disabled";
  const select = this.tagName == "OPTION" && this.closest("select");
  if (select) {
    this.selected = !(select.multiple && this.selected);
    for (const type of ["input", "change"]) select.dispatchEvent(new Event(type, {bubbles: true}));
    return "done";
  }
  if (this.tagName == "SELECT") return "click one of its options instead";
  this.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
  const box = this.getClientRects()[0];
  const top = box && this.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  if (top && this.contains(top)) return "";
  const label = this.labels?.[0];
  if (label && (this.type == "checkbox" || this.type == "radio") && (!top || label.contains(top) || top.contains(label))) { this.click(); return "done"; }
  return top ? "it is covered by " + top.cloneNode().outerHTML.slice(0, 200) : "it is not visible";
}`
	beforeTyping = `function (text) {
  if (!this.isConnected) return "it is no longer on the page";
  if (this.matches(":disabled") || this.readOnly) return "it is disabled or read-only";
  if (this.tagName == "INPUT" && /^(date|datetime-local|time|month|week|color|range)$/.test(this.type)) {
    const old = this.value;
    this.value = text;
    if (this.value.toLowerCase() != text.toLowerCase()) { this.value = old; return "that is not a value of a " + this.type + " input"; }
    for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, {bubbles: true}));
    return "done";
  }
  if (!this.matches(":read-write")) return "it takes no text";
  this.focus();
  if (this.getRootNode().activeElement != this) return "it cannot take the focus";
  if (this.select) this.select(); else this.ownerDocument.getSelection().selectAllChildren(this);
  return "";
}`
)

// ready runs one of the scripts above, and reports whether input must follow.
func (e element) ready(ctx context.Context, script, text string) (bool, error) {
	node, err := chromedp.Call(ctx, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: e.node})
	if err != nil {
		return false, fmt.Errorf("%s is no longer on the page; take a snapshot", e.label)
	}
	argument, _ := json.Marshal(text) // a string always encodes
	reply, err := chromedp.Call(ctx, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: script, ObjectID: node.Object.ObjectID, Arguments: []*runtime.CallArgument{{Value: argument}},
	})
	if err != nil {
		return false, err
	}
	outcome := "it is not an element that takes input"
	if reply.ExceptionDetails == nil {
		err = json.Unmarshal(reply.Result.Value, &outcome)
	}
	if err == nil && outcome != "" && outcome != "done" {
		err = fmt.Errorf("cannot use %s: %s", e.label, outcome)
	}
	return outcome == "", err
}

func (t *tab) click(ctx context.Context, s step) error {
	element, err := t.journal.element(s.Ref)
	if err != nil {
		return err
	}
	if needed, err := element.ready(ctx, beforeClick, ""); !needed || err != nil {
		return err
	}
	shape, err := chromedp.Call(ctx, dom.GetContentQuads, dom.GetContentQuadsParams{BackendNodeID: element.node})
	if err != nil || len(shape.Quads) == 0 {
		return fmt.Errorf("cannot use %s: it is not visible", element.label)
	}
	corners := shape.Quads[0]
	x, y := (corners[0]+corners[4])/2, (corners[1]+corners[5])/2
	return chromedp.Do(ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y), chromedp.MouseClickXY(x, y))
}

func (t *tab) fill(ctx context.Context, s step) error {
	element, err := t.journal.element(s.Ref)
	if err != nil {
		return err
	}
	if needed, err := element.ready(ctx, beforeTyping, s.Text); !needed || err != nil {
		return err
	}
	if s.Text == "" {
		return chromedp.Do(ctx, chromedp.KeyEvent(kb.Delete))
	}
	// The last character is a real key, for pages that listen to keys.
	text, last := s.Text, ""
	if end := len(text) - 1; ' ' <= text[end] && text[end] <= '~' {
		text, last = text[:end], text[end:]
	}
	if text != "" {
		if _, err := chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
			return err
		}
	}
	return chromedp.Do(ctx, chromedp.KeyEvent(last))
}

func (t *tab) press(ctx context.Context, s step) error {
	key, held, err := chord(s.Text)
	if err != nil {
		return err
	}
	if s.Ref != "" {
		element, err := t.journal.element(s.Ref)
		if err != nil {
			return err
		}
		if _, err := chromedp.Call(ctx, dom.Focus, dom.FocusParams{BackendNodeID: element.node}); err != nil {
			return fmt.Errorf("%s cannot take the focus: %w", element.label, err)
		}
	}
	return chromedp.Do(ctx, chromedp.KeyEvent(key, chromedp.KeyModifiers(held...)))
}

// chord reads a key with its modifiers, such as "Shift+Tab".
func chord(text string) (key string, held []chromedp.Modifier, err error) {
	modifiers := map[string]chromedp.Modifier{
		"shift": chromedp.ModifierShift, "alt": chromedp.ModifierAlt, "meta": chromedp.ModifierMeta,
		"ctrl": chromedp.ModifierCtrl, "control": chromedp.ModifierCtrl,
	}
	for {
		name, rest, joined := strings.Cut(text, "+")
		modifier, known := modifiers[strings.ToLower(name)]
		if !joined || !known {
			break
		}
		held, text = append(held, modifier), rest
	}
	if utf8.RuneCountInString(text) == 1 {
		return text, held, nil
	}
	key, known := map[string]string{
		"enter": kb.Enter, "tab": kb.Tab, "escape": kb.Escape, "esc": kb.Escape, "space": " ", "backspace": kb.Backspace, "delete": kb.Delete,
		"up": kb.ArrowUp, "down": kb.ArrowDown, "left": kb.ArrowLeft, "right": kb.ArrowRight,
		"home": kb.Home, "end": kb.End, "pageup": kb.PageUp, "pagedown": kb.PageDown,
	}[strings.TrimPrefix(strings.ToLower(text), "arrow")]
	if !known {
		err = errors.New("text must name one key: a character, Enter, Tab, Escape, Space, Backspace, Delete, ArrowUp and the like, Home, End, PageUp or PageDown")
	}
	return key, held, err
}
