package main

import (
	"testing"

	"tares/internal/rehearsal"
)

func TestCrewStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/crew", nil)
}
