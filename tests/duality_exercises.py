"""Duality exercises of the kinds that courses set, each with the dual that a book would give. Model-labelled.

The third entry says whether that dual has the derived one's form, so that it must be proved and not only tested.
"""

GRAM = r"\sum_{i,j=1}^{m} \alpha_i \alpha_j y_i y_j \langle x_i, x_j \rangle"
BALANCE = "sum_i a_i y_i = 0"
SOFT = "y_i (w.x_i + b) >= 1 - xi_i, xi_i >= 0"

EXERCISES = {
    "slacks to a power p": (
        rf"\min_{{w,b,\xi}} \frac12 \|w\|^2 + C \sum_{{i=1}}^m \xi_i^p \quad \text{{s.t.}} \quad {SOFT}, i \in [m]",
        rf"\max_\alpha \sum_i \alpha_i - \frac12 {GRAM} - (p-1) C \sum_i (\alpha_i/(C p))^{{p/(p-1)}}"
        r" \text{ s.t. } \alpha_i \ge 0, \sum_i \alpha_i y_i = 0",
        False,
    ),
    "a weight for each point": (
        f"min 1/2 ||w||^2 + C sum_i p_i xi_i over w, b, xi s.t. {SOFT}",
        f"max sum_i a_i - 1/2 ||sum_i a_i y_i x_i||^2 s.t. 0 <= a_i <= C p_i, {BALANCE}",
        True,
    ),
    "a cost for each class": (
        rf"\min \tfrac{{1}}{{2}} w^T w + C_+ \sum_{{i: y_i = 1}} \xi_i + C_- \sum_{{i : y_i = -1}} \xi_i s.t. {SOFT}",
        f"max sum_i a_i - 1/2 sum_ij a_i a_j y_i y_j K(x_i, x_j) s.t. 0 <= a_i <= C_{{y_i}}, {BALANCE}",
        True,
    ),
    "the sparse SVM in the expansion's coefficients": (
        "min 1/2 sum_i a_i^2 + C sum_i xi_i over a, b, xi s.t. y_i (sum_j a_j y_j x_i.x_j + b) >= 1 - xi_i, xi_i >= 0",
        "max sum_i u_i - 1/2 sum_j (sum_i u_i y_i y_j x_i.x_j)^2 s.t. 0 <= u_i <= C, sum_i u_i y_i = 0",
        True,
    ),
    "the smallest ball": (
        r"\min_{c, r} r \text{ subject to } \|\Phi(x_i) - c\|^2 \le r \ \forall i",
        "max sum_i a_i K(x_i, x_i) - sum_ij a_i a_j K(x_i, x_j) s.t. a_i >= 0, sum_i a_i = 1",
        True,
    ),
    "the hard margin with targets t and a feature map": (
        r"\arg\min_{\mathbf{w}, b} \frac{1}{2} \|\mathbf{w}\|^2 \text{ subject to } "
        r"t_n (\mathbf{w}^{\mathrm{T}} \boldsymbol{\phi}(\mathbf{x}_n) + b) \geqslant 1, \quad n = 1, \ldots, N, "
        r"t_n \in \{-1, 1\}",
        r"\max \tilde{L}(\mathbf{a}) = \sum_{n=1}^N a_n - \frac12 \sum_{n=1}^N \sum_{m=1}^N a_n a_m t_n t_m "
        r"k(\mathbf{x}_n, \mathbf{x}_m) \text{ s.t. } a_n \geq 0, \sum_{n=1}^N a_n t_n = 0",
        True,
    ),
    "regression with hats": (
        r"\min C \sum_{n=1}^N (\xi_n + \hat{\xi}_n) + \frac12 \|w\|^2 \text{ s.t. } t_n \le y(x_n) + \epsilon + \xi_n,"
        r" t_n \ge y(x_n) - \epsilon - \hat\xi_n, \xi_n, \hat\xi_n \ge 0 \text{ where } y(x) = w^T \phi(x) + b",
        r"\max -\frac12 \sum_n \sum_m (a_n - \hat a_n)(a_m - \hat a_m) k(x_n, x_m) - \epsilon \sum_n (a_n + \hat a_n)"
        r" + \sum_n (a_n - \hat a_n) t_n \text{ s.t. } 0 \le a_n, \hat a_n \le C, \sum_n (a_n - \hat a_n) = 0",
        True,
    ),
    "squared slacks with raised indices": (
        r"""\begin{aligned} \min_{w,b,\xi} \quad & \frac{1}{2}\|w\|^2 + \frac{C}{2}\sum_{i=1}^m \xi_i^2 \\
        \text{s.t.} \quad & y^{(i)}(w^T x^{(i)} + b) \geq 1 - \xi_i, \; i = 1, \ldots, m \\
        & \xi_i \geq 0, \; i = 1, \ldots, m \end{aligned}""",
        r"\max_\alpha W(\alpha) = \sum_{i=1}^m \alpha_i - \frac12 \sum_{i,j=1}^m y^{(i)} y^{(j)} \alpha_i \alpha_j "
        r"(x^{(i)})^T x^{(j)} - \frac{1}{2C} \sum_i \alpha_i^2 s.t. \alpha_i \ge 0, \sum_i \alpha_i y^{(i)} = 0",
        True,
    ),
    "the soft margin as a minimisation": (
        r"\min_{w,b,\xi} \frac{1}{2}\|w\|^2 + C\sum_{i=1}^{N}\xi_i \quad s.t. \quad y_i(w \cdot x_i + b) \geqslant "
        r"1 - \xi_i, \quad i=1,2,\cdots,N \\ \xi_i \geqslant 0, \quad i=1,2,\cdots,N",
        r"\min_\alpha \frac12 \sum_{i=1}^N \sum_{j=1}^N \alpha_i\alpha_jy_iy_j(x_i \cdot x_j) - \sum_{i=1}^N \alpha_i"
        r" \quad s.t. \quad \sum_{i=1}^N \alpha_iy_i = 0 \\ C - \alpha_i - \mu_i = 0 \\ \alpha_i \ge 0 \\ \mu_i \ge 0",
        True,
    ),
    "three points written out": (
        "min 1/2 (w1^2 + w2^2) over w, b s.t. 3 w1 + 3 w2 + b >= 1, 4 w1 + 3 w2 + b >= 1, -w1 - w2 - b >= 1",
        "min 1/2 (18 a1^2 + 25 a2^2 + 2 a3^2 + 42 a1 a2 - 12 a1 a3 - 14 a2 a3) - a1 - a2 - a3 "
        "s.t. a1 + a2 - a3 = 0, a1, a2, a3 >= 0",
        True,
    ),
    "the mean hinge, scaled": (
        "min lambda/2 ||w||^2 + 1/n sum_i [1 - y_i <w, x_i>]_+",
        "max 1/n sum_i a_i - lambda/2 ||1/(lambda n) sum_i a_i y_i x_i||^2 s.t. a_i in [0, 1]",
        True,
    ),
    "the Huber loss": (
        "min 1/2 ||w||^2 + C sum_i huber(t_i - w.x_i - b, delta)",
        "max sum_i a_i t_i - 1/(2C) ||a||^2 - 1/2 a^T K a s.t. |a_i| <= C delta, 1^T a = 0",
        True,
    ),
    "the pinball loss": (
        "min 1/2 ||w||^2 + C sum_i max(tau (t_i - w.x_i - b), (tau - 1) (t_i - w.x_i - b))",
        "min 1/2 a^T K a - a^T t s.t. C (tau - 1) <= a_i <= C tau, sum_i a_i = 0",
        True,
    ),
    "the elastic net": (
        "min 1/2 sum_i (t_i - w.x_i)^2 + lambda_1 ||w||_1 + lambda_2/2 ||w||_2^2 over w",
        "max sum_i (a_i t_i - a_i^2/2) - 1/(2 lambda_2) ||max(0, |sum_i a_i x_i| - lambda_1)||^2",
        False,
    ),
    "the robust SVM": (
        "min sum_i xi_i s.t. y_i (w.x_i + b) >= 1 - xi_i + delta ||w||, xi_i >= 0",
        f"max sum_i a_i s.t. ||sum_i a_i y_i x_i|| <= delta sum_i a_i, 0 <= a_i <= 1, {BALANCE}",
        True,
    ),
    "the widest margin under a unit norm": (
        "maximise gamma over gamma, w, b subject to y_i (w.x_i + b) >= gamma, ||w|| <= 1",
        f"min ||sum_i a_i y_i x_i|| s.t. a_i >= 0, sum_i a_i = 1, {BALANCE}",
        False,
    ),
    "the exponential loss": (
        "min sum_i exp(-y_i w.x_i) + lambda ||w||_1",
        "max sum_i (a_i - a_i log(a_i)) s.t. a_i >= 0, ||sum_i a_i y_i x_i||_inf <= lambda",
        True,
    ),
    "an LP in inequality form": ("min c^T x s.t. Ax <= b", "max -b^T y s.t. A^T y + c = 0, y >= 0", True),
    "a QP": (
        r"\text{minimize} \; (1/2) x^T P x + q^T x \; \text{subject to} \; Ax \preceq b",
        r"\max -\frac12 \lambda^T A P^{-1} A^T \lambda - (b + A P^{-1} q)^T \lambda - \frac12 q^T P^{-1} q"
        r" \text{ s.t. } \lambda \succeq 0",
        True,
    ),
    "a linear function over an ellipsoid": (
        "min c^T x s.t. x^T A x <= 1",
        "max -1/(4 lambda) c^T A^-1 c - lambda s.t. lambda >= 0",
        True,
    ),
    "a QP with a quadratic constraint": (
        "min 1/2 x^T P x + q^T x s.t. x^T x <= 1",
        "max -1/2 q^T (P + 2 lambda I)^-1 q - lambda s.t. lambda >= 0",
        True,
    ),
    "the least norm": ("min ||x||_1 s.t. Ax = b", "max b^T nu s.t. ||A^T nu||_inf <= 1", True),
    "the nearest point in the largest norm": (
        "minimize ||Ax - b||_inf",
        "max b^T z s.t. ||z||_1 <= 1, A^T z = 0",
        True,
    ),
    "the lasso": (
        r"\min_\beta \frac12 \|y - X\beta\|_2^2 + \lambda \|\beta\|_1",
        r"\max_u \frac12 \|y\|^2 - \frac12 \|y - u\|^2 \text{ s.t. } \|X^T u\|_\infty \le \lambda",
        True,
    ),
    "the largest entropy": (
        r"\min \sum_{i=1}^n x_i \log x_i \text{ s.t. } Ax \preceq b, \mathbf{1}^T x = 1",
        r"\max -b^T \lambda - \nu - \sum_i \exp(-(A^T \lambda)_i - \nu - 1) \text{ s.t. } \lambda \succeq 0",
        True,
    ),
    "filling with water": (
        "min -sum_i log(a_i + x_i) over x s.t. x_i >= 0, sum_i x_i = 1",
        "max sum_i (log(nu - lambda_i) + 1 - (nu - lambda_i) a_i) - nu s.t. lambda_i >= 0, lambda_i <= nu",
        True,
    ),
    "the analytic centre": (
        "min -sum_i log(b_i - a_i^T x) over x",
        "max sum_i (log(v_i) + 1 - b_i v_i) s.t. sum_i v_i a_i = 0, v_i >= 0",
        True,
    ),
    "the largest of affine functions": (
        "min max_i (a_i^T x + b_i) over x",
        "max sum_i b_i v_i s.t. sum_i v_i a_i = 0, sum_i v_i = 1, v_i >= 0",
        True,
    ),
    "a geometric program": (
        "min log(sum_i exp(a_i^T x + b_i)) over x",
        "max sum_i (b_i v_i - v_i log(v_i)) s.t. sum_i v_i a_i = 0, sum_i v_i = 1, v_i >= 0",
        True,
    ),
    "a quadratic with a cross term": (
        "min x^2 + x y + y^2 - 3 x s.t. x + y <= 1, y >= 0",
        "max -1/3 ((3 - a)^2 - (3 - a) (m - a) + (m - a)^2) - a s.t. a, m >= 0",
        True,
    ),
}
