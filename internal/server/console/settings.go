package console

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"tares/internal/api"
	"tares/internal/server/store"
	"tares/internal/server/summary"
	"tares/internal/text"
)

type settingsPage struct {
	store.Settings
	DefaultModel string
	KeySource    string // of the provider's key
	KeySaved     bool
	MayUseLogin  bool
	Keys         []api.Key
	Scopes       []api.Scope
	Made         api.Key
}

func (c *console) settings(r *http.Request) (view, error) { return c.settingsWith(r, api.Key{}) }

func (c *console) settingsWith(r *http.Request, made api.Key) (view, error) {
	ctx, v := r.Context(), view{Page: "settings", Section: "settings", Title: "Settings", Still: true}
	if !asker(r).May(api.Admin) {
		return v, nil
	}
	settings, err := c.record.Settings(ctx)
	keys, keysErr := c.record.Keys(ctx)
	saved, savedErr := c.record.ProviderKey(ctx)
	_, source, sourceErr := c.writer.Key(ctx)
	v.Data = settingsPage{settings, summary.DefaultModel, source, saved != "", c.writer.MayUseLogin, keys, api.Scopes, made}
	return v, errors.Join(err, keysErr, savedErr, sourceErr)
}

// createKey answers with the page itself, the one place where the new key shows.
func (c *console) createKey(r *http.Request) (view, error) {
	if err := cmp.Or(asker(r).Need(api.Admin), r.ParseForm()); err != nil {
		return view{}, err
	}
	scopes, err := api.ParseScopes(strings.Join(r.PostForm["scope"], ","))
	if err != nil {
		return view{}, err
	}
	made, err := c.record.CreateKey(r.Context(), r.PostFormValue("name"), scopes)
	if err != nil {
		return view{}, err
	}
	return c.settingsWith(r, made)
}

func (c *console) revokeKey(r *http.Request) error {
	return c.record.RevokeKey(r.Context(), r.PathValue("id"))
}

func (c *console) editSettings(r *http.Request, edit func(*store.Settings)) error {
	settings, err := c.record.Settings(r.Context())
	if err != nil {
		return err
	}
	edit(&settings)
	return c.record.SaveSettings(r.Context(), settings)
}

func (c *console) saveProvider(r *http.Request) error {
	if r.PostForm.Has("forget") {
		return c.record.SaveProviderKey(r.Context(), "")
	}
	key := text.Line(r.PostFormValue("key"))
	if strings.Contains(key, " ") {
		return api.Errorf(http.StatusBadRequest, "an API key has no spaces; paste the key alone")
	}
	if err := c.editSettings(r, func(s *store.Settings) { s.Model = text.Line(r.PostFormValue("model")) }); err != nil || key == "" {
		return err
	}
	if err := c.record.SaveProviderKey(r.Context(), key); err != nil {
		return err
	}
	return c.record.RetryLatest(r.Context())
}

func (c *console) saveRetention(r *http.Request) error {
	days, err := strconv.Atoi(cmp.Or(strings.TrimSpace(r.PostFormValue("days")), "0"))
	if err != nil || days < 0 || days > 36500 {
		return api.Errorf(http.StatusBadRequest, "give the retention as a number of days, or leave it empty to keep everything")
	}
	return c.editSettings(r, func(s *store.Settings) { s.RetentionDays = days })
}
