package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"tares/internal/api"
	"tares/internal/server/access"
	"tares/internal/server/store"
)

// cookie returns the console's cookie. Browsers share cookies between the ports of a host, so its name has the port.
func (c *console) cookie(r *http.Request, value string) *http.Cookie {
	public := c.guard.Public
	return &http.Cookie{
		Name: "tares" + (&url.URL{Host: r.Host}).Port(), Value: value, Path: "/", MaxAge: int(store.Cookie.Life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: public != nil && public.Scheme == "https" && (r.Host == public.Host || r.Header.Get("X-Forwarded-Proto") == "https"),
	}
}

func (c *console) pass(r *http.Request) string {
	if sent, err := r.Cookie(c.cookie(r, "").Name); err == nil {
		return sent.Value
	}
	return ""
}

func (c *console) signedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, found, err := c.record.PassKey(r.Context(), store.Cookie, c.pass(r))
		if err == nil && !found {
			if r.Header.Get("Authorization") == "" {
				askToSignIn(w, nil)
				return
			}
			key, err = c.guard.Bearer(r)
		}
		if err = cmp.Or(err, key.Need(api.Read)); err != nil {
			askToSignIn(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(access.WithKey(r.Context(), key)))
	})
}

// signIn takes the link from `tares open`, or a key from the form.
func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	key, err := c.presented(r)
	var pass string
	if err = cmp.Or(err, key.Need(api.Read)); err == nil {
		pass, err = c.record.IssuePass(r.Context(), store.Cookie, key)
	}
	if err != nil {
		askToSignIn(w, err)
		return
	}
	http.SetCookie(w, c.cookie(r, pass))
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (c *console) presented(r *http.Request) (api.Key, error) {
	if r.Method == http.MethodPost {
		return c.guard.Secret(r.Context(), r.PostFormValue("key"))
	}
	key, found, err := c.record.PassKey(r.Context(), store.Link, r.FormValue("code"))
	if err == nil && !found {
		err = api.Errorf(http.StatusUnauthorized, "this link has been used or has expired")
	}
	return key, err
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	if _, err := c.record.EndPass(r.Context(), c.pass(r)); err != nil {
		fail(w, r, err)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// askToSignIn carries its own styles, since even those need a key.
func askToSignIn(w http.ResponseWriter, cause error) {
	styles, _ := files.ReadFile("assets/base.css") // it is built in
	digest := sha256.Sum256(styles)
	w.Header().Set("Content-Security-Policy", strings.Replace(policy, "style-src 'self'", "style-src 'sha256-"+base64.StdEncoding.EncodeToString(digest[:])+"'", 1))
	data := struct {
		Styles  template.CSS
		Problem string
	}{Styles: template.CSS(styles)}
	status := http.StatusUnauthorized
	if cause != nil {
		refusal := access.Explain(cause)
		status, data.Problem = refusal.Status, sentence(refusal.Message)
	}
	execute(w, status, "signin", "signin", data)
}
