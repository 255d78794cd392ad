"""Real notebook servers on loopback ports, and a notebook that is open in one."""

import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import nbformat
from playwright.sync_api import expect

from support import chromium

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}


def launch(playwright):
    expect.set_options(timeout=20_000)
    return playwright.chromium.launch(executable_path=chromium.find())


def write_notebook(path, *cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)
    return path


class Lab:
    def __init__(self, root, url, token, environment):
        self.root, self.url, self.token, self.environment = root, url, token, environment

    def open(self, page, name, *, kernel=True):
        page.goto(f"{self.url}lab/workspaces/{secrets.token_hex(4)}?token={self.token}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        page.evaluate(
            """async ([path, kernel]) => {
                await jupyterapp.restored;
                jupyterapp.shell.collapseLeft();
                const kernelPreference = kernel ? undefined : {shouldStart: false, canStart: false};
                const panel = await jupyterapp.commands.execute(
                    "docmanager:open", { path, factory: "Notebook", kernelPreference });
                await panel.context.ready;
                await panel.revealed;
                if (kernel) {
                    await panel.sessionContext.ready;
                    await panel.sessionContext.session.kernel.info;
                }
                window.panel = panel;
            }""",
            [name, kernel],
        )
        return Notebook(page)

    def open_in_notebook_7(self, page, name):
        """The same server has both front ends."""
        page.goto(f"{self.url}notebooks/{name}?token={self.token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        )
        page.evaluate(
            """async () => {
                window.panel = jupyterapp.shell.currentWidget;
                await panel.revealed;
                await panel.sessionContext.session.kernel.info;
            }"""
        )
        return Notebook(page)


class Notebook:
    def __init__(self, page):
        self.page = page

    def command(self, name, **args):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }",
            [name, args],
        )

    def cells(self):
        return self.page.locator(".jp-Notebook .jp-Cell")

    def run(self, source, *, wait=True):
        """Append a cell and run it. Returns its output area."""
        return self.cells().nth(self.start(source, wait=wait)).locator(".jp-OutputArea")

    def start(self, source, *, wait=False):
        """Append a cell and start it. Returns its position."""
        return self.page.evaluate(
            """async ([source, wait]) => {
                const model = panel.content.model.sharedModel;
                const index = model.cells.length;
                model.insertCell(index, { cell_type: "code", source, metadata: { trusted: true } });
                panel.content.activeCellIndex = index;
                await panel.content.activeCell.ready;
                const done = jupyterapp.commands.execute("notebook:run-cell");
                if (wait) await done;
                return index;
            }""",
            [source, wait],
        )

    def value(self, expression):
        """What the expression is in the kernel, after the messages that were sent before."""
        reply = self.page.evaluate(
            """async (expression) => {
                const request = { code: "", silent: true, user_expressions: { it: expression } };
                const { kernel } = panel.sessionContext.session;
                const reply = await kernel.requestExecute(request).done;
                return reply.content.user_expressions.it;
            }""",
            expression,
        )
        assert reply["status"] == "ok", reply
        return reply["data"]["text/plain"]

    def wait_for_value(self, expression, expected):
        """Widget messages can travel on a channel of their own, so a result may lag a click."""
        deadline = time.monotonic() + 20
        while (found := self.value(expression)) != expected and time.monotonic() < deadline:
            time.sleep(0.1)
        assert found == expected

    def shut_down(self):
        self.page.evaluate("async () => { await panel.sessionContext.shutdown(); }")


@contextmanager
def serve(folder):
    root, home = folder / "notebooks", folder / "jupyter"
    root.mkdir()
    for plugin, values in SETTINGS.items():
        path = home / "config/lab/user-settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    # The debugger logs errors of its own whenever a kernel restarts.
    (home / "config/labconfig").mkdir()
    # Plotly's extension comes with a benchmark's peer, and only slows each page.
    names = ("@jupyterlab/debugger-extension", "jupyterlab-plotly")
    disabled = {"disabledExtensions": dict.fromkeys(names, True)}
    (home / "config/labconfig/page_config.json").write_text(json.dumps(disabled))
    token = secrets.token_hex(16)
    environment = os.environ | {
        # As in an activated environment, for a cell's `!commands`.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "IPYTHONDIR": str(home / "ipython"),
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        "--port=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with _running(command, root, environment, folder / "lab.log", "Use Control-C"):
        # Its `jpserver-*.json` has this too, but may still be empty.
        log = (folder / "lab.log").read_text()
        url = re.search(r"http://127\.0\.0\.1:[1-9]\d*/", log)[0]
        yield Lab(root, url, token, environment)


@contextmanager
def serve_marimo(notebook):
    """Yields the address of marimo's editor, which runs the notebook as it opens."""
    folder = notebook.parent
    (folder / ".marimo.toml").write_text(
        '[runtime]\nauto_instantiate = true\n[display]\ntheme = "system"\n'
    )
    port, token = _free_port(), secrets.token_hex(16)
    homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"), str(folder))
    command = [
        *(sys.executable, "-u", "-m", "marimo", "edit", notebook.name, "--headless"),
        *("--skip-update-check", "--host=127.0.0.1", f"--port={port}", f"--token-password={token}"),
    ]
    with _running(command, folder, os.environ | homes, folder / "marimo.log", "URL"):
        _wait_until(lambda: _listens(port))
        yield f"http://127.0.0.1:{port}/?access_token={token}"


class VsCode:
    def __init__(self, url, password):
        self.url, self.password = url, password

    def open(self, page, path):
        page.request.post(f"{self.url}login", form={"password": self.password})
        page.goto(f"{self.url}?{urlencode({'folder': path.parent})}")

        def opens_as_notebook():
            """Until the extensions have loaded, it opens as JSON."""
            page.get_by_role("treeitem", name=path.name).first.dblclick()
            page.locator(".tab").first.wait_for()
            page.wait_for_timeout(2000)
            if not (is_notebook := page.locator(".notebookOverlay").count() > 0):
                page.locator(".tab").first.click(button="middle")
            return is_notebook

        _wait_until(opens_as_notebook)


@contextmanager
def serve_vs_code(folder):
    (settings := folder / "code-server/User/settings.json").parent.mkdir(parents=True)
    values = {"workbench.colorTheme": "Light Modern", "chat.disableAIFeatures": True}
    values["workbench.preferredDarkColorTheme"] = "Dark Modern"
    values["telemetry.telemetryLevel"] = "off"
    settings.write_text(json.dumps(values | {"workbench.startupEditor": "none"}))
    port, password = _free_port(), secrets.token_hex(16)
    homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(folder))
    environment = os.environ | homes | {"PASSWORD": password, "EXTENSIONS_GALLERY": "{}"}
    command = [
        *("code-server", f"--bind-addr=127.0.0.1:{port}", "--disable-telemetry"),
        *("--disable-update-check", "--disable-workspace-trust", "--disable-proxy"),
    ]
    with _running(command, folder, environment, folder / "code.log", "HTTP server listening"):
        yield VsCode(f"http://127.0.0.1:{port}/", password)


@contextmanager
def _running(command, folder, environment, log, ready):
    with log.open("w") as file:
        # In a group of its own, since a launcher's script passes no signal on.
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=file, stderr=file, process_group=0
        )
    try:
        _wait_until(lambda: ready in log.read_text() or server.poll() is not None)
        if ready not in log.read_text():
            raise RuntimeError(f"The server did not start:\n{log.read_text()}")
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
