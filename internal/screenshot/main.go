// Screenshot plays `pincer demo` in a terminal emulator and saves a picture of
// it for the README. From the repository's root:
//
//	go run ./internal/screenshot
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"pincer/internal/screenshot/screen"
)

const width, height = 124, 35

func main() {
	out := flag.String("o", "docs/screenshot.svg", "the file to write")
	light := flag.Bool("light", false, "use a light terminal")
	flag.Parse()
	scheme := screen.Dark()
	if *light {
		scheme = screen.Light()
	}
	if err := shoot(*out, scheme); err != nil {
		log.Fatal(err)
	}
}

func shoot(out string, scheme screen.Scheme) error {
	dir, err := os.MkdirTemp("", "pincer-screenshot-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "pincer")
	if output, err := exec.Command("go", "build", "-o", binary, "pincer").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	terminal, err := screen.Open(width, height, scheme)
	if err != nil {
		return err
	}
	defer terminal.Close()

	demo := exec.Command(binary, "demo")
	demo.Env = []string{"TERM=xterm-256color", "COLORTERM=truecolor", "HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	if err := terminal.Start(demo); err != nil {
		return err
	}
	if err = reachApproval(terminal); err == nil {
		err = os.WriteFile(out, []byte(terminal.SVG()), 0o644)
	}
	const ctrlCTwice = "\x03\x03"
	return errors.Join(err, terminal.Type(ctrlCTwice), demo.Wait())
}

// reachApproval stops where the demo asks to edit a file.
func reachApproval(terminal *screen.Screen) error {
	if err := terminal.Wait("Trace", "? help"); err != nil {
		return err
	}
	if err := terminal.Type("\r"); err != nil {
		return err
	}
	defer terminal.Settle()
	return terminal.Wait("Allow edit_file", "y yes")
}
