package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pincer/agent/event"
	"pincer/internal/config"
	"pincer/internal/eval"
	"pincer/policy"
	"pincer/workspace/sandbox"
)

// evaluation is one run of pincer eval.
type evaluation struct {
	*app
	eval.Runner
	suite, agent, compare, show string
	list, verify, asJSON        bool
	// earlier is the result to compare with, if any.
	earlier *eval.Result
}

func (a *app) evalCommand() *cobra.Command {
	e := &evaluation{app: a}
	command := &cobra.Command{
		Use:   "eval [TASK...]",
		Short: "Score the agent on a suite of tasks, in throw-away sandboxed workspaces",
		Long: "Run a suite of tasks, and report the task completion rate, the useful tool-call rate and the mean\n" +
			"steps for a task. The result is saved, and every run opens in pincer replay.",
		RunE: func(cmd *cobra.Command, names []string) error { return e.start(cmd.Context(), names) },
	}
	flags := command.Flags()
	flags.StringVar(&e.suite, "suite", "", "run the .txtar tasks in `DIR` in place of the built-in ones")
	flags.StringVar(&e.agent, "agent", "", "score another assistant's `COMMAND`, which gets the prompt as its last argument or as $PROMPT")
	flags.IntVar(&e.Jobs, "jobs", 1, "run `N` tasks at once")
	flags.IntVar(&e.Repeats, "repeats", 1, "run each task `N` times")
	flags.DurationVar(&e.Timeout, "timeout", 10*time.Minute, "give the agent this much `TIME` for a task")
	flags.StringVar(&e.compare, "compare", "", "compare with the earlier result in `FILE`")
	flags.BoolVar(&e.asJSON, "json", false, "print the result as JSON")
	flags.StringVar(&e.show, "show", "", "run nothing; report the result in `FILE`")
	flags.BoolVar(&e.list, "list", false, "run nothing; list the tasks")
	flags.BoolVar(&e.verify, "verify", false, "use no model; prove that each check fails untouched and passes on its solution")
	return command
}

const maxRepeats = 1000

func (e *evaluation) start(ctx context.Context, names []string) error {
	if e.Jobs < 1 || e.Repeats < 1 || e.Repeats > maxRepeats || e.Timeout <= 0 {
		return usage(fmt.Errorf("--jobs and --timeout must be above zero, and --repeats from 1 to %d", maxRepeats))
	}
	if e.compare != "" {
		earlier, err := eval.ReadResult(e.compare)
		if err != nil {
			return usage(err)
		}
		e.earlier = &earlier
	}
	if e.show != "" {
		result, err := eval.ReadResult(e.show)
		if err != nil {
			return usage(err)
		}
		return e.report(result)
	}
	tasks, err := eval.Load(e.suite, names)
	if err != nil {
		return usage(err)
	}
	if e.list {
		eval.List(os.Stdout, tasks)
		return nil
	}
	settings, err := e.load(e.dir)
	if err != nil {
		return err
	}
	e.Sandbox = sandbox.Options{
		Home: settings.Home, Env: settings.Environ(), Off: settings.NoSandbox,
		Private: []string{settings.StateDir, settings.ConfigDir}, HomeSecrets: policy.HomeSecrets(),
	}
	if err := e.hideSuite(&settings); err != nil {
		return err
	}
	if e.verify {
		return e.verifyAll(ctx, tasks)
	}
	return e.score(ctx, settings, tasks)
}

// hideSuite keeps the checks and solutions from every tool and command.
func (e *evaluation) hideSuite(settings *config.Settings) error {
	if e.suite == "" {
		return nil
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
	glob := filepath.Join(literal.Replace(resolved(e.suite)), "*"+eval.TaskSuffix)
	rule, err := policy.ParseRule("deny", "read("+glob+")", "pincer eval")
	if err != nil {
		return err
	}
	files, err := filepath.Glob(glob)
	settings.Rules, e.Sandbox.Private = append(settings.Rules, rule), append(e.Sandbox.Private, files...)
	return err
}

func (e *evaluation) verifyAll(ctx context.Context, tasks []eval.Task) (faults error) {
	for _, task := range tasks {
		verdict := "ok"
		if err := e.Verify(ctx, task); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			verdict, faults = err.Error(), errors.New("some tasks are not proved")
		}
		fmt.Println(event.Visible(task.Name + ": " + verdict))
	}
	return faults
}

func (e *evaluation) score(ctx context.Context, settings config.Settings, tasks []eval.Task) (err error) {
	var model string
	if e.agent != "" {
		e.Agent = eval.Command(e.agent)
	} else {
		if settings, err = withModel(ctx, settings); err != nil {
			return err
		}
		e.Agent, e.MaxCost, model = e.ownAgent(settings), settings.MaxCost, settings.Model
	}
	if e.Progress = eval.Lines(os.Stderr); isTerminal(os.Stderr) {
		e.Progress = eval.Bar(os.Stderr)
	}

	result, err := e.Run(ctx, tasks)
	e.Progress(nil, 0) // clears the bar
	if len(result.Runs) == 0 && err != nil {
		return err
	}
	result.Agent, result.Model = cmp.Or(e.agent, "pincer"), model
	path := filepath.Join(settings.StateDir, "evals", result.Started.Format("20060102-150405.000")+".json")
	saveErr := result.Save(path)
	err = errors.Join(err, saveErr, e.report(result))
	if saveErr == nil {
		warn("saved as " + path)
	}
	return err
}

// ownAgent is Pincer with the user's model, tools and restrictions, but
// nothing that the settings grant or run for the sake of a real project.
func (e *evaluation) ownAgent(base config.Settings) eval.Agent {
	if e.flags.Mode == "" {
		base.Mode = event.Auto
	}
	base.Rules = slices.DeleteFunc(base.Rules, func(rule policy.Rule) bool {
		return rule.List == "allow" && !slices.Contains(e.flags.Allow, rule.Text)
	})
	base.Check, base.Hooks, base.Databases, base.Untrusted = "", nil, nil, nil
	return func(ctx context.Context, site *eval.Site, prompt string) (eval.Attempt, error) {
		settings := base
		settings.Dir = site.Dir
		defer os.RemoveAll(settings.ProjectDir())
		return eval.Converse(ctx, NewHost(settings), site.Dir, prompt)
	}
}

func (e *evaluation) report(result eval.Result) error {
	var comparison *eval.Comparison
	var err error
	if e.earlier != nil {
		comparison, err = eval.Compare(*e.earlier, result)
	}
	if e.asJSON {
		return errors.Join(err, json.NewEncoder(os.Stdout).Encode(struct {
			eval.Result
			Comparison *eval.Comparison `json:"comparison,omitempty"`
		}{result, comparison}))
	}
	result.Print(os.Stdout)
	if comparison != nil {
		comparison.Print(os.Stdout)
	}
	return err
}
