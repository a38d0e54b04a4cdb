"""Click points, move C and gamma, and watch the boundary, α and the certificate: marimo run examples/playground.py"""

import marimo

app = marimo.App(width="full", app_title="SVM playground")


@app.cell
def _():
    import marimo as mo

    from optml.plots import playground
    from optml.plots.click_board import ClickBoard

    return ClickBoard, mo, playground


@app.cell
def _(mo, playground):
    steps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]
    start = mo.ui.dropdown(playground.starting_points(), "three points", label="start from")
    model = mo.ui.dropdown(playground.MODELS, playground.MODELS[0], label="model")
    kernel = mo.ui.dropdown(["linear", "poly", "rbf"], "linear", label="kernel")
    formula = mo.ui.text(placeholder="exp(-gamma ||x - z||)", label="or your own")
    C = mo.ui.slider(steps=steps, value=1, label="C", show_value=True)
    gamma = mo.ui.slider(steps=steps, value=1, label="gamma", show_value=True)
    nu = mo.ui.slider(0.05, 1, 0.05, 0.5, label="ν", show_value=True)
    statement = mo.ui.text_area(playground.STATEMENT, rows=4, full_width=True, debounce=600)
    return C, formula, gamma, kernel, model, nu, start, statement


@app.cell
def _(C, formula, gamma, kernel, mo, model, nu, start):
    mo.vstack(
        [
            mo.md("# SVM playground"),
            mo.hstack([start, model, kernel, formula], justify="start", wrap=True),
            mo.hstack([C, gamma, nu], justify="start", wrap=True, gap=2),
        ]
    )
    return


@app.cell
def _(mo, model, playground, statement):
    mo.vstack([mo.md("It may use the letters C and ν."), statement]) if model.value == playground.TYPED else None
    return


@app.cell
def _(ClickBoard, mo, start):
    board = mo.ui.anywidget(ClickBoard(points=start.value))
    return (board,)


@app.cell
def _(C, board, formula, gamma, kernel, mo, model, nu, playground, statement):
    scene = playground.scene(
        board.value["points"],
        model.value,
        formula.value or kernel.value,
        C.value,
        gamma.value,
        nu.value,
        statement.value,
    )
    board.widget.picture = scene.picture
    mo.hstack([board, mo.Html(scene.html)], justify="start", align="start", wrap=True, gap=2)
    return


if __name__ == "__main__":
    app.run()
