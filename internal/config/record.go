package config

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"pincer/policy"
	"pincer/workspace"
)

const (
	recordFormat = 1
	// savedSource is the Source of the rules that SaveRule keeps.
	savedSource   = "saved for this folder"
	gatewaySource = "the flags of pincer serve"
	// maxTrusted is how many versions of a project's settings stay trusted, so
	// that switching branches does not ask again.
	maxTrusted = 16
	lockWait   = 10 * time.Second
)

// record is what the user has decided about one project. It lives outside the
// workspace, where neither the project nor the model can change it.
type record struct {
	Format  int         `json:"format"`
	Dir     string      `json:"dir"`
	Trusted []string    `json:"trusted,omitempty"`
	Rules   permissions `json:"rules,omitzero"`
}

// ProjectDir is this folder's private place under StateDir. It may not exist yet.
func (s Settings) ProjectDir() string {
	sum := sha256.Sum256([]byte(s.Dir))
	return filepath.Join(s.StateDir, "projects", fmt.Sprintf("%x", sum[:12]))
}

func (s Settings) recordPath() string { return filepath.Join(s.ProjectDir(), "project.json") }

func (s Settings) readRecord() (record, error) {
	text, err := readOwn(s.recordPath())
	if err != nil || text == "" {
		return record{}, err
	}
	var kept record
	if err := json.Unmarshal([]byte(text), &kept); err != nil {
		return record{}, fmt.Errorf("%w; mend it, or delete it to forget this folder's saved rules and trust", jsonError(s.recordPath(), text, err))
	}
	if kept.Format > recordFormat {
		return record{}, fmt.Errorf("%s was written by a newer Pincer; upgrade to use it", s.recordPath())
	}
	return kept, nil
}

// locked runs a change to a file while no other instance does.
func (s Settings) locked(name string, change func() error) error {
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(s.StateDir, name))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return change()
}

func (s Settings) changeRecord(change func(*record) error) error {
	return s.locked("projects.lock", func() error {
		kept, err := s.readRecord()
		if err != nil {
			return err
		}
		if err := change(&kept); err != nil {
			return err
		}
		kept.Format, kept.Dir = recordFormat, s.Dir
		data, err := json.MarshalIndent(kept, "", "  ")
		if err != nil {
			return err
		}
		return workspace.WriteAtomic(s.recordPath(), append(data, '\n'), 0o600)
	})
}

// Trust accepts the content that Untrusted lists, whatever the files hold by
// now. Load again to put it in force.
func (s Settings) Trust() error {
	if s.Untrusted == nil {
		return nil
	}
	return s.changeRecord(func(kept *record) error {
		kept.Trusted = append(kept.Trusted[max(0, len(kept.Trusted)+1-maxTrusted):], s.Untrusted.digest)
		return nil
	})
}

// SaveRule keeps a rule for later sessions in this folder.
func (s Settings) SaveRule(rule policy.Rule) error {
	if _, err := policy.ParseRule(rule.List, rule.Text, savedSource); err != nil {
		return err
	}
	return s.changeRecord(func(kept *record) error {
		if list := kept.Rules.list(rule.List); !slices.Contains(*list, rule.Text) {
			*list = append(*list, rule.Text)
		}
		return nil
	})
}

// DeleteRule forgets a saved rule; one that was never saved is no error. A
// rule that would come back cannot be deleted here, and the error names its source.
func (s Settings) DeleteRule(rule policy.Rule) error {
	if rule.Source == s.File() || rule.Source == projectFile || rule.Source == gatewaySource {
		return fmt.Errorf("the rule %s comes from %s; remove it there", rule.Text, rule.Source)
	}
	return s.changeRecord(func(kept *record) error {
		if list := kept.Rules.list(rule.List); list != nil {
			*list = slices.DeleteFunc(*list, func(text string) bool { return text == rule.Text })
		}
		return nil
	})
}
