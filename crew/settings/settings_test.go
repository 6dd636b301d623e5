package settings

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const repoTable = "\n[[repo]]\nname = 'app'\npath = '/code/app'\n"

func plain() Settings {
	s := Defaults()
	s.Repos = []Repo{{Name: "app", Path: "/code/app"}}
	return s
}

func load(t *testing.T, document string) (Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.toml")
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func requireSurvivesSaving(t *testing.T, s Settings) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.toml")
	if err := s.Save(path); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got, s) {
		t.Fatalf("saved %+v\nand read %+v, %v", s, got, err)
	}
}

func TestLoadReadsAFileAsPeopleSaveIt(t *testing.T) {
	want := plain()
	want.Builders, want.Budget, want.Merge, want.Timing.Tests.Duration = 4, 100, MergeApprove, 90*time.Second
	const clean = "builders = 4\nbudget = 100\nmerge = 'approve'\n[timing]\ntests = '90s'" + repoTable
	for name, document := range map[string]string{
		"clean":       clean,
		"Windows":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":      "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"spaced":      strings.ReplaceAll(clean, "\n", "  # caf\xe9\n\n\t"),
		"in capitals": strings.NewReplacer("builders", "Builders", "approve", " APPROVE", "timing", "TIMING", "90s", "90S").Replace(clean),
	} {
		if got, err := load(t, document); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

var mistakes = map[string]string{
	"bulders = 4":                     `line 1: there is no setting "bulders"; the nearest is "builders"`,
	"[builder]\nmodle = 'opus'":       `line 2: there is no setting "builder.modle"; the nearest is "builder.model"`,
	"[bulder]\nmodel = 'opus'":        `the nearest is "builder.`,
	"[timing]\nsandbox = false":       `"timing.sandbox"; the nearest is "sandbox"`,
	"test = 'make'":                   `the nearest is "repo.test"`,
	"builder = 'opus'":                `there is no setting "builder"; the nearest is "builder.`,
	"push\u00a0= true":                "no-break space",
	"builders = '4'":                  "line 1: builders takes a whole number",
	"budget = $50":                    "line 1: budget takes a number",
	"sandbox = no":                    "line 1: sandbox takes true or false",
	"merge = “pr”":                    "line 1: merge takes text in straight quotes",
	"stop_at = 06:30":                 "line 1: stop_at takes text in straight quotes",
	"[timing]\ntests = 10m":           "line 2: tests takes a length of time",
	"[timing]\ntests = '0s'":          "length of time",
	"push = true\npush = false":       "line 2: key push is already defined",
	"sandbox = true\nSandbox = false": "sandbox is set twice",
	"notify = 'say caf\xe9'":          "save the file as UTF-8",
	"merge = 'squash'":                `merge is "squash"; choose from`,
	"builders = 0":                    "choose from 1 to",
	"budget = nan":                    "above 0",
	"stop_at = '25:00'":               "time of day",
	"format = 2\nfresh = true":        "newer Tares",
	"format = 2\nbuilders = 'many'":   "newer Tares",
	repoTable:                         "a name of its own",
}

func TestLoadNamesEachMistake(t *testing.T) {
	for document, says := range mistakes {
		if _, err := load(t, document+repoTable); err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "settings.toml") {
			t.Errorf("%q gave %v\nwant %s", document, err, says)
		}
	}
}

func TestASlipInAnySettingsNameSuggestsIt(t *testing.T) {
	for _, key := range Keys() {
		for i := range key {
			slip := key[:i] + "q" + key[i:]
			s := plain()
			if err := s.Set(slip+"=1", &s.Repos[0]); err == nil || !strings.HasSuffix(err.Error(), fmt.Sprintf("the nearest is %q", key)) {
				t.Errorf("%s gave %v", slip, err)
			}
		}
	}
}

func TestSetChangesOneSettingOrNone(t *testing.T) {
	got, want := plain(), plain()
	want.Budget, want.Sandbox, want.Codex.Model.Model, want.Repos[0].Test = math.Inf(1), false, "Big", `A=1 make "it's"`
	for _, assignment := range []string{"budget= Unlimited", " Sandbox =FALSE", "codex.model=Big", `repo.test=A=1 make "it's"`} {
		if err := got.Set(assignment, &got.Repos[0]); err != nil {
			t.Error(err)
		}
	}
	for assignment, says := range map[string]string{
		"builders": "KEY=VALUE", "builders=": "whole number", "builders=2\npush=true": "whole number",
		"budget=1,000": "a number", "push=yes": "true or false", "timing.poll=soon": "length of time",
	} {
		if err := got.Set(assignment, &got.Repos[0]); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gave %v", assignment, err)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAnyCommandSurvivesBeingSetAndSaved(t *testing.T) {
	pieces := strings.Split(`a|é|🙂| |'|"|'''|\|\n|#|=|[repo]|`+"\n|\r|\t|\x1b", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		var command string
		for range random.IntN(8) {
			command += pieces[random.IntN(len(pieces))]
		}
		s := plain()
		if err := s.Set("repo.test="+command, &s.Repos[0]); err != nil || s.Repos[0].Test != command {
			t.Fatalf("%q was set as %q, %v", command, s.Repos[0].Test, err)
		}
		requireSurvivesSaving(t, s)
	}
}

func TestNextStop(t *testing.T) {
	at := func(day, hour int) time.Time { return time.Date(2026, 1, day, hour, 30, 0, 0, time.Local) }
	for start, want := range map[time.Time]time.Time{at(9, 1): at(9, 6), at(9, 6): at(9, 6), at(9, 22): at(10, 6)} {
		if got := (Settings{StopAt: "6:30"}).NextStop(start); !got.Equal(want) {
			t.Errorf("a run from %v stops at %v", start, got)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("budget = inf\n[codex]\nmodel = 'x'\neffort = 'HIGH'" + repoTable)
	for document := range mistakes {
		f.Add(document + repoTable)
	}
	f.Fuzz(func(t *testing.T, document string) {
		if s, err := load(t, document); err == nil {
			requireSurvivesSaving(t, s)
		}
	})
}
