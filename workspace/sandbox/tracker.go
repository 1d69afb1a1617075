package sandbox

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

// askFunc runs a script in the sandbox, read-only, and returns its output.
// Git is only ever run this way, since a repository's settings can run programs.
type askFunc func(ctx context.Context, hide []string, script string, args ...string) (string, error)

// maxCompared is the largest file that is compared with git's copy.
const maxCompared = 1 << 20

// gitQuery prints the user's own ignore rules, a NUL, and the tracked paths.
const gitQuery = `exec 2>/dev/null; cd "$1" || exit; shift
ignore=$(git config --path core.excludesFile) || ignore=${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore
[ -f "$ignore" ] && tr -d '\000' <"$ignore"; printf '\0'
exec git -c core.fsmonitor=false --literal-pathspecs ls-files -sz -- "$@"`

// tracker keeps hiding from hurting git: a tracked file is left alone, or a
// commit would replace it, and an untracked one is ignored, or it would be added.
type tracker struct {
	*site
	ask   askFunc
	repos map[string]*repoState
	// hidden is the last plan's.
	hidden []string
	// forged maps a hidden file that a command had git track to the blob that it used.
	forged map[string]string
	// writers counts the running commands that can write, and wrote says
	// whether any has run since the last plan.
	writers *atomic.Int32
	wrote   *atomic.Bool
}

// repoState is git's last answer about a repository.
type repoState struct {
	index   stamp
	secrets []string
	ignores string
	blobs   map[string]string
	written string
}

func newTracker(site *site, ask askFunc) tracker {
	return tracker{site: site, ask: ask, repos: map[string]*repoState{}, forged: map[string]string{}, writers: new(atomic.Int32), wrote: new(atomic.Bool)}
}

// writing notes a command that can write, until done is called.
func (t *tracker) writing() (done func()) {
	t.writers.Add(1)
	t.wrote.Store(true)
	return func() {
		t.wrote.Store(true)
		t.writers.Add(-1)
	}
}

// sift divides secrets into the hidden and the tracked.
func (t *tracker) sift(ctx context.Context, secrets []string) (p plan, err error) {
	p.blobs = map[string]string{}
	byRepo, repoFor := map[string][]string{}, memo(t.repoFor)
	for _, path := range secrets {
		if repo := repoFor(filepath.Dir(path)); repo == "" {
			p.hide = append(p.hide, path)
		} else {
			byRepo[repo] = append(byRepo[repo], path)
		}
	}
	suspect := t.writers.Load() > 0 || t.wrote.Swap(false)
	var includes [][2]string
	for _, repo := range slices.Sorted(maps.Keys(byRepo)) {
		gitDir, _ := gitDirs(repo)
		state, err := t.query(ctx, repo, gitDir, byRepo[repo], secrets)
		if err != nil {
			t.wrote.Store(true)
			return plan{}, err
		}
		var tracked, hide []string
		for path, blob := range state.blobs {
			if t.genuine(path, blob, suspect) {
				tracked, p.blobs[path] = append(tracked, path), blob
			}
		}
		slices.Sort(tracked)
		for _, path := range byRepo[repo] {
			hide = append(hide, untracked(path, tracked)...)
		}
		p.tracked, p.hide = append(p.tracked, tracked...), append(p.hide, hide...)
		if len(hide) > 0 && !strings.Contains(gitDir, "\n") {
			config, err := t.ignore(repo, state, hide)
			if err != nil {
				return plan{}, err
			}
			includes = append(includes, [2]string{"includeIf.gitdir:" + globEscapes().Replace(gitDir) + ".path", config})
		}
	}
	p.hide, p.env = sorted(p.hide), gitSettings(t.Env, includes)
	t.hidden = p.hide
	return p, nil
}

// repoFor returns the repository that a command could add a folder's files to. It need not exist yet.
func (t *tracker) repoFor(dir string) string {
	if !workspace.Within(dir, t.repo) {
		return ""
	}
	if repo := repoOf(dir); workspace.Within(repo, t.Dir) {
		return repo
	}
	return t.repo
}

func (t *tracker) query(ctx context.Context, repo, gitDir string, secrets, hide []string) (*repoState, error) {
	// Git replaces its index to change it, so even a fresh stamp can be trusted.
	index := stampOf(gitDir + "/index")
	if state := t.repos[repo]; state != nil && state.index == index && slices.Equal(state.secrets, secrets) {
		return state, nil
	}
	args := []string{repo}
	if len(secrets) < 100 { // past that, listing everything is quicker
		args = append(args, secrets...)
	}
	output, err := t.ask(ctx, hide, gitQuery, args...)
	if err != nil {
		return nil, fmt.Errorf("asking git which secrets it tracks: %w", err)
	}
	ignores, listing, _ := strings.Cut(output, "\x00")
	state := &repoState{index: index, secrets: secrets, ignores: ignores, blobs: map[string]string{}}
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && covered(filepath.Join(repo, name), secrets) {
			state.blobs[filepath.Join(repo, name)] = fields[1]
		}
	}
	t.repos[repo] = state
	return state, nil
}

// genuine tells a tracked file from a hidden one that a command added to the
// index, which must not bring it into view.
func (t *tracker) genuine(path, blob string, suspect bool) bool {
	if suspect && covered(path, t.hidden) && !isBlob(blob, readStart(path, maxCompared)) {
		t.forged[path] = blob
	}
	_, standIn := helper.StandIn(path)
	return t.forged[path] != blob && !isBlob(blob, standIn)
}

func isBlob(id, content string) bool {
	object := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	return id == fmt.Sprintf("%x", sha1.Sum(object)) || id == fmt.Sprintf("%x", sha256.Sum256(object))
}

// untracked returns a secret, or the parts of it that hold nothing tracked.
func untracked(path string, tracked []string) (paths []string) {
	if _, found := slices.BinarySearch(tracked, path); found {
		return nil
	}
	if next, _ := slices.BinarySearch(tracked, path+"/"); next == len(tracked) || !workspace.Within(tracked[next], path) {
		return []string{path}
	}
	for _, child := range children(path) {
		paths = append(paths, untracked(child, tracked)...)
	}
	return paths
}

// ignore writes git settings that add the hidden paths to the user's ignore
// rules, and returns where commands find them.
func (t *tracker) ignore(repo string, state *repoState, hide []string) (string, error) {
	lines := []string{state.ignores}
	for _, path := range hide {
		lines = append(lines, strings.ReplaceAll(globEscapes().Replace(path[len(repo):]), "\n", "?"))
	}
	rules := strings.Join(lines, "\n") + "\n"
	name := "/" + helper.LayerName(repo)
	seen := notesPath(t.store) + name
	if rules != state.written {
		config := "[core]\nexcludesFile = " + strconv.Quote(seen+".ignore") + "\n"
		for suffix, text := range map[string]string{".ignore": rules, ".config": config} {
			if err := workspace.WriteAtomic(t.store.notes()+name+suffix, []byte(text), 0o644); err != nil {
				return "", err
			}
		}
		state.written = rules
	}
	return seen + ".config", nil
}

var globEscapes = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
})

// gitSettings returns variables that add settings to those that env gives git.
func gitSettings(env []string, settings [][2]string) (variables []string) {
	if len(settings) == 0 {
		return nil
	}
	count, _ := strconv.Atoi(getenv(env, "GIT_CONFIG_COUNT"))
	for _, setting := range settings {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(variables, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}
