//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"pincer/internal/scripted"
)

const (
	steps  = 50
	prompt = "Please follow the script"
)

// contender is how to drive one assistant. "@URL@" stands for the model's address.
type contender struct {
	screen, headless []string
	read, shell      string
	env              []string
	// home is the files of its otherwise empty home folder.
	home map[string]string
}

var contenders = map[string]contender{
	"pincer": {
		screen: []string{"--mode", "auto"}, headless: []string{"run", "--mode", "auto", prompt},
		read: "read_file", shell: "shell",
		env: []string{"MODEL_BASE_URL=@URL@", "MODEL_NAME=" + scripted.Model},
	},
	"pi": {
		headless: []string{"--print", prompt},
		read:     "read", shell: "bash",
		env: []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0"},
		home: map[string]string{
			".pi/agent/settings.json": `{"defaultProvider":"bench","defaultModel":"scripted"}`,
			".pi/agent/models.json": `{"providers":{"bench":{"baseUrl":"@URL@","api":"openai-completions","apiKey":"none",` +
				`"models":[{"id":"scripted","contextWindow":200000}]}}}`,
		},
	},
}

// stage is one trial's home folder, workspace and model.
type stage struct {
	contender
	program, root string
	model         *scripted.Server
}

func newStage(c contender, program string) (*stage, error) {
	model, err := scripted.Start(scripted.Sequence())
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp("", "pincer-bench-")
	if err != nil {
		return nil, err
	}
	s := &stage{contender: c, program: program, root: root, model: model}
	err = os.Mkdir(filepath.Join(root, "home"), 0o700)
	for name, text := range c.home {
		err = errors.Join(err, s.write("home/"+name, text))
	}
	for i := range steps {
		text := strings.Repeat("Each worker reads from the queue and wraps any error with its cause.\n", 59) + proof(i) + "\n"
		err = errors.Join(err, s.write(fmt.Sprintf("work/note%d.txt", i), text))
	}
	return s, err
}

// proof is the text that shows a step's result to have reached the model.
func proof(step int) string { return fmt.Sprintf("step%d ok", step) }

func (s *stage) write(name, text string) error {
	path := filepath.Join(s.root, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(s.fill(text)), 0o600))
}

func (s *stage) fill(text string) string { return strings.ReplaceAll(text, "@URL@", s.model.URL) }

func (s *stage) command(args []string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Dir = filepath.Join(s.root, "work")
	cmd.Env = []string{"HOME=" + filepath.Join(s.root, "home"), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color"}
	for _, variable := range s.env {
		cmd.Env = append(cmd.Env, s.fill(variable))
	}
	return cmd
}

// usage sums memory (PSS, in MB) and CPU seconds over every process but this one.
func usage() (megabytes, seconds float64) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		stat, err := os.ReadFile(folder + "/stat")
		if folder == "/proc/1" || err != nil {
			continue
		}
		memory, _ := os.ReadFile(folder + "/smaps_rollup")
		_, pss, _ := strings.Cut(string(memory), "Pss:")
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		var user, system, kilobytes float64
		_, _ = fmt.Sscan(fields[11]+" "+fields[12]+" "+pss, &user, &system, &kilobytes) // a zombie has no memory
		megabytes, seconds = megabytes+kilobytes*1024/1e6, seconds+(user+system)/100
	}
	return megabytes, seconds
}
