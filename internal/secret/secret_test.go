package secret

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// filler makes the samples at run time, so that no scanner takes this file for a leak.
var filler = strings.Repeat("aB3", 13)

var tokens = []string{
	"sk-ant-api03-" + filler, "sk-proj-" + filler, "sk_live_" + filler, "whsec_" + filler, "ghp_" + filler, "github_pat_" + filler,
	"glpat-" + filler, "xoxb-" + filler, "npm_" + filler, "hf_" + filler, "tares_" + strings.ToUpper(filler[:26]),
	"AKIA" + strings.ToUpper(filler[:16]), "AIza" + filler[:35], "eyJ" + filler + ".eyJ" + filler + "." + filler,
}

func TestTokensAreMaskedWhereverTheyStand(t *testing.T) {
	for _, token := range tokens {
		for _, around := range []string{"%", "key=%&next", `{"a":"one\n%\ntwo"}`, "\x1b[1;32m%\x1b[0m", "line\r\n+%\r\n", "日本語%。"} {
			if got, want := Mask(strings.Replace(around, "%", token, 1)), strings.Replace(around, "%", Masked, 1); got != want {
				t.Errorf("%s: got %q, want %q", token, got, want)
			}
		}
	}
}

func TestNamedSecretsAreMasked(t *testing.T) {
	const value = "s3cr3tValue9"
	for _, around := range []string{
		"DB_PASSWORD=%", "export API_TOKEN='%'", "//registry.example.com/:_authToken=%", `"password": "%",`, `{\"apiKey\": \"%\"}`,
		"aws_secret_access_key = %\r\n", "  passwd: %\n", "postgres://app:%@db/app", "Authorization: Bearer %longer",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n%\n-----END OPENSSH PRIVATE KEY-----", "-----BEGIN RSA PRIVATE KEY-----\n%",
	} {
		if got := Mask(strings.Replace(around, "%", value, 1)); strings.Contains(got, value) || !strings.Contains(got, Masked) {
			t.Errorf("%q became %q", around, got)
		}
	}
}

func TestNoPartOfAPasswordIsLeft(t *testing.T) {
	for around, value := range map[string]string{
		"  POSTGRES_PASSWORD: %\n": "supersecret", "password: %": "P@ssw0rd!x", `password = "%"`: "correcthorse",
		`DB_PASSWORD="%"`: "correct horse battery", `{\"passphrase\": \"%\"}`: "open sesame", "api_key=%": "abcdefghijklmnop",
		"SECRET_KEY_BASE=%": filler, "DB_PASS=%": "hunter22", "MYSQL_PWD=%": "hunter22", "GITHUB_TOKEN_2=%": "abcdefgh",
		"Server=db;Password=%;User=app": "hunter22", "mysql --password % shop": "hunter22", "curl -u beta:% localhost": "hunter22",
		"postgres://app:%@db/app": "p@ss$word", "https://%@example.com/a.git": filler, "Authorization: token %": filler,
		`"auth": "%"`: filler, "client-key-data: %": "LS0tLS1CRUdJT" + filler,
	} {
		if got, want := Mask(strings.Replace(around, "%", value, 1)), strings.Replace(around, "%", Masked, 1); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPasswordOfLettersIsMasked(t *testing.T) {
	for _, around := range []string{
		"PASSWORD=%", "DB_PASS=% npm start", "PASSWORD = %", "  MYSQL_ROOT_PASSWORD: %\r\n", "API_TOKEN: % # staging", "password=%", "/login?password=%",
		"Server=db;Password=%;User=app", "[client]\npassword = %\nhost = db", "     7\t  password: %\n", "+smtp_password = %", `"[pypi]\npassword = %\n"`,
		"mysql --password % -h db", "login --password '%'",
	} {
		for _, value := range []string{"correcthorse", "CorrectHorse"} {
			if got, want := Mask(strings.Replace(around, "%", value, 1)), strings.Replace(around, "%", Masked, 1); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

// shown returns a file as tools show it: whole, with CRLF, read with line numbers, searched, in a diff and in JSON.
func shown(file string) []string {
	views := []string{file, strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", `\n`)}
	for _, margin := range []string{"    12\t", "12→", "home/file:12:", "home/file-12-", "+"} {
		views = append(views, margin+strings.ReplaceAll(file, "\n", "\n"+margin))
	}
	return views
}

func TestNetrcPasswordsAreMasked(t *testing.T) {
	for _, file := range []string{
		"machine example.com login beta password %", "machine example.com\n  login beta\n  password %\n\nmachine db\n\tlogin beta\n\tpassword\t%\n",
		"machine localhost password % login beta", "default login beta password %", "echo machine example.com login beta password % >> ~/.netrc",
	} {
		for _, view := range shown(file) {
			for _, value := range []string{"correcthorse", "P@ss.w0rd", `"open sesame"`} {
				if got, want := Mask(strings.ReplaceAll(view, "%", value)), strings.ReplaceAll(view, "%", Masked); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		}
	}
	if got := Mask("  password hunter22\n"); got != "  password "+Masked+"\n" {
		t.Errorf("a line by itself became %q", got)
	}
}

func TestNoLineOfACutPrivateKeyIsLeft(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	_, edKey, _ := ed25519.GenerateKey(rand.Reader)
	sec1, _ := x509.MarshalECPrivateKey(ecKey)
	keys := [][]byte{x509.MarshalPKCS1PrivateKey(rsaKey), sec1, []byte("openssh-key-v1\x00" + filler + filler)}
	for _, key := range []any{rsaKey, ecKey, edKey} {
		pkcs8, _ := x509.MarshalPKCS8PrivateKey(key)
		keys = append(keys, pkcs8)
	}
	for _, key := range keys {
		lines := strings.Split(strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))), "\n")
		cuts := [][]string{lines[1 : len(lines)-1]}
		for from := range len(lines) - 2 {
			cuts = append(cuts, lines[from:])
		}
		for _, cut := range cuts {
			for _, view := range shown("$ tail key\n" + strings.Join(cut, "\n") + "\n$ done") {
				got := Mask(view)
				leaks := func(line string) bool { return line[0] != '-' && len(line) > 4 && strings.Contains(got, line[1:]) }
				if slices.ContainsFunc(cut, leaks) || !strings.Contains(got, "tail key") || !strings.Contains(got, "done") {
					t.Fatalf("%q became %q", view, got)
				}
			}
		}
	}
}

func TestCodeAndProseAreLeftAlone(t *testing.T) {
	for _, code := range []string{
		"token = nextToken()", "password: string;", "GITHUB_TOKEN=$TOKEN", "API_KEY=<your key>", "https://example.com:8080/a@b",
		"const task-runner-with-a-long-descriptive-name", "commit 04b02c8f04b02c8f04b02c8f04b02c8f04b02c8f", `secret: "${{ secrets.KEY_1 }}"`,
		"password: req.body.password,", "login(password=password)", "apiKey: process.env.API_KEY", "secret: z.string().min(8)", "password: String!",
		"password = readPassword()", `if password == "" {`, `token = "identifier"`, `["http://localhost:3000","a@example.com"]`, "passed: everything",
		"self.password = password", "const password = provided", "password = userInput", "    password: SecretStr\n", "password: Credential;", "connect(password=provided_value)",
		"PASSWORD = None", "Password: Required", "USE_SECRET=false", "type user struct {\n\tmachine  string\n\tlogin    string\n\tpassword string\n}", "password varchar(255)",
		"The default password is empty.", "On the machine whose password expired, the login and password fields are red.", "password reset\n",
		"It ends with -----END PRIVATE KEY-----.", "private_key: Incomplete", "It takes the --user and --password options\n", "Use --password instead of a prompt.", "const footer =\n  '-----END PRIVATE KEY-----'", "-----BEGIN CERTIFICATE-----\n" + filler + "\n-----END CERTIFICATE-----",
	} {
		if got := Mask(code); got != code {
			t.Errorf("%q became %q", code, got)
		}
	}
}

func FuzzMask(f *testing.F) {
	for _, seed := range append([]string{"", "PASSWORD=", "é://:é@", "-----BEGIN PRIVATE KEY-----", "token\\\": \\\"12345678\\\"", "\xffKEY",
		"machine a.b login c password d", "password = CorrectHorse\n", filler + "\n-----END PRIVATE KEY-----"}, tokens...) {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		token := "ghp_" + filler
		text := before + " " + token + " " + after
		masked := Mask(text)
		if strings.Count(masked, token) >= strings.Count(text, token) || utf8.ValidString(text) && !utf8.ValidString(masked) {
			t.Fatalf("%q became %q", text, masked)
		}
		encoded, _ := json.Marshal(map[string][]any{"list": {text, json.Number("9007199254740993")}})
		got, err := MaskJSON(encoded)
		if err != nil || strings.Count(string(got), token) >= strings.Count(text, token) || !strings.Contains(string(got), ",9007199254740993]") {
			t.Fatalf("%s became %s: %v", encoded, got, err)
		}
	})
}
