package config

import "os"

// Station says which part of a crew a Claude Code session is. The supervisor
// puts it in the session's environment, where hooks and commands find it.
type Station struct {
	Name string // such as "builder-T1"
	Crew string // the crew's id
	Repo string // the person's repository, of which the workspace is a clone
}

// CurrentStation reports the station that this process runs in, if any.
func CurrentStation() (Station, bool) {
	s := Station{
		Name: os.Getenv("TARES_STATION"),
		Crew: os.Getenv("TARES_STATION_CREW"),
		Repo: os.Getenv("TARES_STATION_REPO"),
	}
	return s, s.Name != ""
}

// Environ returns the variables that CurrentStation reads.
func (s Station) Environ() []string {
	return []string{"TARES_STATION=" + s.Name, "TARES_STATION_CREW=" + s.Crew, "TARES_STATION_REPO=" + s.Repo}
}

// RunByModel reports whether this process descends from a Claude Code session.
// Commands that only the person may run check it. It stops a shortcut, not an attack.
func RunByModel() bool {
	_, station := CurrentStation()
	return station || os.Getenv("CLAUDECODE") != ""
}
