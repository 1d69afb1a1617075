package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// opaque records shell syntax that may change how later commands behave.
func (w *walker) opaque(node syntax.Node) {
	clear(w.vars)
	text := w.typed(node)
	if !w.afford(word{text: text}) {
		return
	}
	command := Verbatim(text)
	if decl, ok := node.(*syntax.DeclClause); ok {
		command.Prefix = decl.Variant.Value
	}
	w.line.Commands = append(w.line.Commands, command)
}

// substitutions walks the statements inside a word or other syntax.
func (w *walker) substitutions(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			w.nested(func() { w.block([]*syntax.Stmt{node}) })
			return false
		case *syntax.ParamExp:
			if !plainExpansion(node) {
				w.opaque(node)
			}
		case *syntax.ArithmExp:
			// Arithmetic on a variable evaluates its text, commands included.
			if strings.Trim(strings.TrimPrefix(w.typed(node), "$"), "0123456789+-*/%() ") != "" {
				w.opaque(node)
			}
		case *syntax.ExtGlob:
			if strings.ContainsAny(node.Pattern.Value, "$`(") {
				w.err = fmt.Errorf("the pattern %s holds an expansion", w.typed(node))
			}
		}
		return w.err == nil
	})
}

// plainExpansion reports that an expansion assigns and evaluates nothing.
func plainExpansion(exp *syntax.ParamExp) bool {
	if exp.Excl || exp.Index != nil || exp.Slice != nil {
		return false
	}
	return exp.Exp == nil || !slices.Contains([]syntax.ParExpOperator{
		syntax.AssignUnset, syntax.AssignUnsetOrNull, syntax.OtherParamOps,
	}, exp.Exp.Op)
}
