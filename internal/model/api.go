package model

import "net/url"

// API says how to reach a master through salt-api. Empty fields come from SALTAPI_* variables.
type API struct {
	URL, Username, Eauth string
	Password             Secret
	// CA is the path of a PEM file, or empty for the system's authorities.
	CA        string
	AllowHTTP bool
}

// CheckURL says what is wrong with the URL, if anything, without repeating it.
func (a API) CheckURL() (cause, hint string) {
	switch u, err := url.Parse(a.URL); {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.RawQuery+u.Fragment != "":
		return "is not of the form https://HOST:PORT", "write it like https://salt.example.com:8000"
	case u.User != nil:
		return "holds a login", "move that to username and password"
	case u.Scheme == "http" && !a.AllowHTTP:
		return "is plain http, which would expose the password and let keys be forged", "use https, or set allow_http: true"
	}
	return "", ""
}
