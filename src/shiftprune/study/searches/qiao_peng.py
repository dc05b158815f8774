"""Our own quadratic programme, which trades error on source rows for diversity on shifted rows.

It is named for the idea of Qiao and Peng (2024), and is not their method: see docs/search.md.
"""

import numpy as np

from shiftprune.study.searches.individual_error import squared_errors
from shiftprune.study.searches.problem import SearchProblem

_MOST_SWAPS_PER_MEMBER = 5


def select(problem: SearchProblem, diversity: float = 1.0, shifted_rows: str = "target") -> list[int]:
    """Minimise the members' mean error, less `diversity` times half their mean squared distance.

    Distances are taken on the view `shifted_rows`, without its labels, or on the proxy's if there is none.
    """
    errors = squared_errors(problem)
    view = shifted_rows if problem.has_view(shifted_rows) else None
    points, weights = problem.predictions(view), problem.weights(view)
    points = points.reshape(problem.n_members, len(weights), -1)
    points -= points.mean(axis=0)
    points *= np.sqrt(weights / len(weights))[:, None]
    points = points.reshape(problem.n_members, -1)
    lengths = np.einsum("mr,mr->m", points, points).astype(float)
    # Times `size`, the objective is costs[chosen].sum() + pull * |points[chosen].sum(axis=0)|**2.
    costs, pull = errors - diversity * lengths, diversity / problem.size

    chosen: list[int] = []
    products = np.zeros((problem.size, problem.n_members))
    for place in range(problem.size):
        joining = costs + diversity / (place + 1) * (2 * products.sum(axis=0) + lengths)
        joining[chosen] = np.inf
        chosen.append(int(joining.argmin()))
        products[place] = points @ points[chosen[place]]
    for _ in range(_MOST_SWAPS_PER_MEMBER * problem.size):
        # What each member would add in each place, beside the members in the other places.
        added = costs + pull * (2 * (products.sum(axis=0) - products) + lengths)
        changes = added - added[np.arange(problem.size), chosen][:, None]
        changes[:, chosen] = 0
        place, member = divmod(int(changes.argmin()), problem.n_members)
        if changes[place, member] > -1e-9 * errors.mean():
            break
        chosen[place], products[place] = member, points @ points[member]
    return chosen
