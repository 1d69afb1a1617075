package cmdline

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolled is how many statements are walked before loops stop being
// followed value by value.
const maxUnrolled = 500

// walker visits a parse in the order in which it runs.
type walker struct {
	place Place
	line  Line
	err   error
	// source is the script being walked, and vars its variables of known value.
	source string
	vars   map[string]word
	// dirs are the folders that the next command may run in. A cd can fail or
	// sit in a subshell, so outside an && chain they are all those visited.
	dirs, visited      []string
	depth, steps, work int
	// dotglob says that "*" may by now match names that start with a dot.
	dotglob bool
}

// afford counts the work of handling words, and reports whether to go on.
func (w *walker) afford(words ...word) bool {
	for _, a := range words {
		w.work += wordWork + len(a.text)
	}
	if w.work > maxWork && w.err == nil {
		w.err = errors.New("it expands to too many words; put it in a script")
	}
	return w.err == nil
}

// nested runs visit one level down, unless the line is nested too deeply.
func (w *walker) nested(visit func()) {
	if w.depth == maxDepth {
		w.err = fmt.Errorf("it nests commands more than %d deep", maxDepth)
	}
	if w.err == nil {
		w.depth++
		visit()
		w.depth--
	}
}

func (w *walker) script(source string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		w.err = err
		return
	}
	outerSource, outerVars := w.source, w.vars
	w.source, w.vars = source, map[string]word{"HOME": {text: w.place.Home}, "TMPDIR": {text: Scratch}, "PWD": {}}
	w.block(file.Stmts)
	w.source, w.vars = outerSource, outerVars
}

func (w *walker) typed(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(w.source))
	return w.source[min(int(node.Pos().Offset()), end):end]
}

// block walks statements that run one after another, whatever their status.
func (w *walker) block(stmts []*syntax.Stmt) {
	before, known := w.dirs, len(w.visited)
	for _, stmt := range stmts {
		w.stmt(stmt)
		w.rejoin(before, known)
	}
}

// rejoin returns to the folders before a branch, unless the branch moved.
func (w *walker) rejoin(before []string, known int) {
	w.dirs = before
	if len(w.visited) > known {
		w.dirs = w.visited
	}
}

func (w *walker) stmt(stmt *syntax.Stmt) {
	if w.err != nil {
		return
	}
	w.steps++
	before, known := w.dirs, len(w.visited)
	for _, redirect := range stmt.Redirs {
		w.redirect(redirect)
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(cmd, stmt.Redirs)
	case *syntax.BinaryCmd:
		w.binary(cmd)
	default:
		w.nested(func() { w.compound(cmd) })
	}
	if stmt.Negated {
		w.rejoin(before, known)
	}
}

func (w *walker) binary(cmd *syntax.BinaryCmd) {
	before, known := w.dirs, len(w.visited)
	w.stmt(cmd.X)
	if cmd.Op == syntax.AndStmt {
		w.stmt(cmd.Y)
		return
	}
	w.rejoin(before, known)
	if call, ok := cmd.Y.Cmd.(*syntax.CallExpr); ok && cmd.Op == syntax.Pipe && len(cmd.Y.Redirs) == 0 && len(call.Args) > 0 && call.Args[0].Lit() == "xargs" {
		w.run(call, invocation{fed: w.listed(cmd.X)})
	} else {
		w.stmt(cmd.Y)
	}
	w.rejoin(before, known)
}

func (w *walker) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		w.block(cmd.Stmts)
	case *syntax.Subshell:
		before := w.dirs
		w.block(cmd.Stmts)
		w.dirs = before
	case *syntax.IfClause:
		for clause := cmd; clause != nil; clause = clause.Else {
			w.block(clause.Cond)
			w.block(clause.Then)
		}
	case *syntax.WhileClause:
		w.block(cmd.Cond)
		w.block(cmd.Do)
	case *syntax.ForClause:
		w.loop(cmd)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			w.stmt(cmd.Stmt)
		}
	case *syntax.CaseClause:
		w.word(cmd.Word)
		for _, item := range cmd.Items {
			w.words(item.Patterns)
			w.block(item.Stmts)
		}
	case *syntax.TestClause:
		w.test(cmd)
	default:
		w.opaque(cmd)
		w.substitutions(cmd)
	}
}

// loop walks a for loop once for each value, so that "$f" is a known path.
func (w *walker) loop(cmd *syntax.ForClause) {
	iter, ok := cmd.Loop.(*syntax.WordIter)
	if !ok || cmd.Select || !ownVariable(iter.Name.Value) {
		w.opaque(cmd.Loop)
		w.substitutions(cmd.Loop)
		w.block(cmd.Do)
		return
	}
	name, values := iter.Name.Value, w.words(iter.Items)
	for len(values) > 0 && w.steps < maxUnrolled {
		w.vars[name], values = values[0], values[1:]
		w.block(cmd.Do)
		if delete(w.vars, name); len(values) == 0 {
			return
		}
	}
	delete(w.vars, name)
	w.block(cmd.Do)
}

// test records [[ ... ]], which evaluates subscripts in what it compares.
func (w *walker) test(cmd *syntax.TestClause) {
	args := []word{{text: "test"}}
	syntax.Walk(cmd, func(node syntax.Node) bool {
		operand, ok := node.(*syntax.Word)
		if ok {
			args = append(args, w.word(operand)...)
		}
		return !ok
	})
	w.invoke(invocation{args: args, typed: w.typed(cmd)})
}

func (w *walker) redirect(redirect *syntax.Redirect) {
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") {
		w.opaque(redirect.N)
	}
	use := Write
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if redirect.Hdoc != nil {
			w.substitutions(redirect.Hdoc)
		}
		return
	case syntax.WordHdoc:
		w.substitutions(redirect.Word)
		return
	case syntax.DplIn, syntax.DplOut:
		if target := redirect.Word.Lit(); target != "" && strings.Trim(target, "0123456789-") == "" {
			return
		}
	case syntax.RdrIn:
		use = Print
	}
	for _, target := range w.word(redirect.Word) {
		w.line.Redirects = append(w.line.Redirects, w.files(target, use, w.dirs)...)
	}
}

func (w *walker) call(call *syntax.CallExpr, redirects []*syntax.Redirect) {
	var in invocation
	for _, redirect := range redirects {
		switch {
		case redirect.Hdoc != nil:
			in.stdin = w.typed(redirect.Hdoc)
			if text := redirect.Hdoc.Lit(); text != "" {
				in.stdin = text
			}
		case redirect.Op == syntax.WordHdoc:
			in.stdin = w.value(redirect.Word).text
		}
	}
	w.run(call, in)
}

func (w *walker) run(call *syntax.CallExpr, in invocation) {
	in.args, in.typed = w.words(call.Args), w.typed(call)
	for _, assign := range call.Assigns {
		w.substitutions(assign)
		name := assign.Name.Value
		delete(w.vars, name)
		switch {
		case len(in.args) > 0:
			value := word{}
			if assign.Value != nil {
				value = w.value(assign.Value)
			}
			in.env = append(in.env, name+"="+value.text)
		case !ownVariable(name) || assign.Index != nil || assign.Array != nil:
			w.opaque(assign)
		}
	}
	if len(in.args) > 0 {
		w.invoke(in)
	}
}

// ownVariable tells a script's own variable from one that programs obey.
func ownVariable(name string) bool {
	return name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy")
}
