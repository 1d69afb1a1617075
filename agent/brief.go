package agent

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"pincer/agent/event"
	"pincer/agent/prompt"
	"pincer/policy"
	"pincer/tools"
)

const listingBytes = 300

// brief records the system prompt and tools. They are read once a run, so that
// each request can extend the last, and again only if a new window needs the
// instructions cut to another length.
func (r *runner) brief(ctx context.Context) error {
	share, instructions := r.window().RootBytes(), r.Library.Instructions()
	if r.briefedFor == share || r.briefedFor > 0 && textSize(instructions) <= min(r.briefedFor, share) {
		return nil
	}
	offered, err := r.tools.Offered()
	if err != nil {
		return err
	}
	setting := prompt.Setting{
		Dir: r.Workspace.Dir(), Listing: r.listing(ctx), OS: runtime.GOOS, Date: time.Now().Format(time.DateOnly),
		SubAgent: r.parent != "", Role: r.role.prompt,
		OnDemand: r.tools.Index(), Instructions: r.withinShare(instructions, share),
	}
	if r.parent == "" {
		setting.Check = r.Check
	}
	if r.tools.Has("skill") {
		setting.Skills = r.Library.Listed()
	}
	if setting.Memory, err = r.Memory(); err != nil {
		r.warn(fmt.Sprintf("Starting without memory: %v", err))
	}
	if system := prompt.System(setting); !r.history().Briefed(system, offered) {
		r.emit(event.Event{Type: event.Briefed, Text: system, Target: setting.Listing, Tools: offered})
	}
	r.briefedFor = share
	return nil
}

// listing names what the project's folder held when the session began. It
// spares the model a step, or a guess; keeping it as it was keeps caches warm.
func (r *runner) listing(ctx context.Context) string {
	if listing, briefed := r.history().Listing(); briefed {
		return listing
	}
	root, err := r.Workspace.Resolve(".")
	if err != nil || !r.tools.Has("list_directory") ||
		r.Guard.Policy().Decide("list_directory", []event.Effect{root.Effect(event.Read)}).Verdict != policy.Allow {
		return ""
	}
	return r.Files.Glance(ctx, listingBytes)
}

// newInstructions returns those of the folders that a call is the first to touch.
func (r *runner) newInstructions(effects []event.Effect) []event.Attachment {
	var fresh []event.Attachment
	for _, effect := range effects {
		if effect.Path == "" {
			continue
		}
		for _, file := range r.Library.Nested(effect.Path) {
			if !r.history().Instructed(file.Name) && !slices.Contains(fresh, file) {
				fresh = append(fresh, file)
			}
		}
	}
	return r.withinShare(fresh, r.window().FolderBytes())
}

// withinShare cuts instruction files to their share of the window, in bytes, so
// that a small one has room for work.
func (r *runner) withinShare(files []event.Attachment, share int) []event.Attachment {
	if textSize(files) <= share {
		return files
	}
	files = slices.Clone(files)
	for i, file := range files {
		if limit := share / len(files); len(file.Text) > limit {
			files[i].Text = tools.Clip(file.Text, limit, "; read the file for them")
			r.warn(fmt.Sprintf("The window is small, so the model is given only %d bytes of %s", limit, file.Name))
		}
	}
	return files
}

func textSize(files []event.Attachment) (bytes int) {
	for _, file := range files {
		bytes += len(file.Text)
	}
	return bytes
}
