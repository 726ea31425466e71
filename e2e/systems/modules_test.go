package systems_test

import (
	"archive/zip"
	"fmt"
	"regexp"
	"strings"
)

const modulesGrain = `def modules():
    import compiled
    import plain

    return {"modules": f"plain for {plain.PYTHON}, compiled for {compiled.PYTHON}"}
`

// offerWheel puts a wheel where the host's pip looks. With a Python such as "311" it has a library for that one alone.
// The module imports the named others.
func (h *host) offerWheel(name, python string, imports ...string) {
	tag, info := "py3-none-any", name+"-1.0.dist-info/"
	files := map[string]string{name + "/__init__.py": fmt.Sprintf("PYTHON = %q\n", python)}
	for _, module := range imports {
		files[name+"/__init__.py"] += "import " + module + "\n"
	}
	if python != "any" {
		machine := h.Run("uname -m")
		tag = fmt.Sprintf("cp%s-cp%[1]s-linux_%s", python, machine)
		files[fmt.Sprintf("%s/_fast.cpython-%s-%s-linux-gnu.so", name, python, machine)] = ""
	}
	files[info+"METADATA"] = "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n"
	files[info+"WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n"
	record := info + "RECORD,,\n"
	for path := range files {
		record += path + ",,\n"
	}
	files[info+"RECORD"] = record

	var wheel strings.Builder
	archive := zip.NewWriter(&wheel)
	for path, content := range files {
		file, err := archive.Create(path)
		if err == nil {
			_, err = file.Write([]byte(content))
		}
		if err != nil {
			h.t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		h.t.Fatal(err)
	}
	h.WriteFile("/srv/wheels/"+name+"-1.0-"+tag+".whl", wheel.String(), 0o644)
}

const withWheels = "export PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/wheels; "

func (h *host) installModules() {
	h.offerWheel("plain", "any")
	h.offerWheel("compiled", "311")
	h.offerWheel("compiled", "314")
	h.Run(withWheels + "salt-pip install plain compiled")
	h.WriteFile(grainsDir+"/modules.py", modulesGrain, 0o644)
}

// The command in the error is the cure.
func (h *host) refuseToLoseACompiledModule() {
	cause := h.refuses("modules-lost").Host(h.Name).Error.Cause
	command := regexp.MustCompile(`/opt/\S+ -m pip install .* compiled$`).FindString(cause)
	if command == "" || strings.Contains(cause, "plain") {
		h.t.Fatalf("the cause is %q", cause)
	}
	h.Run(withWheels + command)
}
