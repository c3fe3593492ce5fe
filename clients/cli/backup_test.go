package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestABackupThatFailsHalfwayLeavesTheOlderOne(t *testing.T) {
	dir, errCut := t.TempDir(), errors.New("cut off")
	path := filepath.Join(dir, "backup")
	write := func(text string, outcome error) error {
		return writeWhole(path, func(file *os.File) error {
			_, err := file.WriteString(text)
			return errors.Join(err, outcome)
		})
	}
	if err := write("whole", nil); err != nil {
		t.Fatal(err)
	}
	if err := write("half", errCut); !errors.Is(err, errCut) {
		t.Errorf("got %v, want %v", err, errCut)
	}
	if text, err := os.ReadFile(path); string(text) != "whole" {
		t.Errorf("the file holds %q, %v", text, err)
	}
	if files, err := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder holds %v, %v", files, err)
	}
}
