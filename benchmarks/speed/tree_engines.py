"""Other libraries' engines, given the very trees of one of our models, and an encoder to feed them."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import tl2cgen
import treelite
import xgboost
from onnx import TensorProto, helper

import shiftprune as sp
from shiftprune.runtime.threads import map_blocks, thread_count

# From encoded rows to the weighted sum of the trees.
Engine = Callable[[np.ndarray], np.ndarray]
_LARGEST = np.finfo(np.float32).max


def plain_encoder(model: sp.Model) -> Callable[[pd.DataFrame], np.ndarray]:
    """What a careful user would write: no checks, one look-up for each distinct text, and all threads."""
    columns, known = model.encoder.columns, [{} for _ in model.encoder.columns]
    firsts = np.cumsum([0, *(column.width for column in columns)])
    rates = [np.array(column.rates.values if column.rates else (), np.float32) for column in columns]

    def slots(at: int, cells: pd.Series) -> np.ndarray:
        is_coded = isinstance(cells.dtype, pd.CategoricalDtype)
        codes, texts = (cells.array.codes, cells.array.categories) if is_coded else pd.factorize(cells)
        texts = [*texts.tolist(), None]
        known[at].update({text: columns[at].all_levels.slot(text) for text in texts if text not in known[at]})
        return np.array([known[at][text] for text in texts]).take(codes)

    def encode(frame: pd.DataFrame) -> np.ndarray:
        cells, features = (
            [frame[each.name] for each in columns],
            np.zeros((len(frame), firsts[-1]), np.float32),
        )

        def read(at: int, _: int) -> np.ndarray:
            return (
                slots(at, cells[at]) if columns[at].kind == "category" else columns[at].features(cells[at])[0]
            )

        def write(start: int, stop: int) -> None:
            block, row_starts = features[start:stop], np.arange(stop - start) * firsts[-1]
            for at, column in enumerate(columns):
                own = by_column[at][start:stop]
                if column.kind != "category":
                    block[:, firsts[at]] = own
                    continue
                last = len(column.levels) - (not column.has_other)
                hot = 1 if column.has_other else own <= last
                block.ravel()[row_starts + (firsts[at] + np.minimum(own, last))] = hot
                if column.rates:
                    block[:, firsts[at + 1] - 1] = rates[at].take(own)

        by_column = map_blocks(read, len(columns), 1)
        map_blocks(write, len(frame), 4096)
        return features

    return encode


def engines(model: sp.Model, sample: np.ndarray, work: Path) -> dict[str, Engine]:
    booster = _booster(model)
    return {
        "ONNX Runtime": _onnx_engine(model),
        "XGBoost": lambda features: booster.inplace_predict(features, predict_type="margin"),
        "treelite, compiled": _compiled(booster, sample, work),
    }


def _booster(model: sp.Model) -> xgboost.Booster:
    trees = model._parts.trees
    blank = xgboost.DMatrix(np.zeros((2, trees.n_features)), [0, 1])
    stored = json.loads(xgboost.train({"base_score": 0}, blank, len(trees)).save_raw("json"))
    parents = trees.parents()
    for at, tree in enumerate(stored["learner"]["gradient_booster"]["model"]["trees"]):
        nodes, start = trees[at], trees.starts[at]
        is_leaf, left = nodes["left"] == np.arange(len(nodes)), nodes["left"].astype(int)
        # XGBoost goes left below a threshold, where we go left up to it.
        thresholds = np.nextafter(nodes["threshold"].clip(max=_LARGEST), _LARGEST)
        arrays = {
            "left_children": np.where(is_leaf, -1, left),
            "right_children": np.where(is_leaf, -1, left + 1),
            "parents": np.append(2**31 - 1, parents[start + 1 : start + len(nodes)] - start),
            "split_indices": nodes["input"] >> 1,
            "split_conditions": np.where(is_leaf, model.weights[at] * nodes["value"], thresholds),
            "default_left": 1 - (nodes["input"] & 1),
            "split_type": np.zeros(len(nodes), int),
        } | dict.fromkeys(["base_weights", "loss_changes", "sum_hessian"], np.ones(len(nodes)))
        tree.update({name: array.tolist() for name, array in arrays.items()})
        tree["tree_param"]["num_nodes"] = str(len(nodes))
    return xgboost.Booster({"nthread": thread_count()}, model_file=bytearray(json.dumps(stored).encode()))


def _compiled(booster: xgboost.Booster, sample: np.ndarray, work: Path) -> Engine:
    """With treelite's two optimisations: thresholds as integers, and branches marked likely or not."""
    library = work / f"trees-{hashlib.sha256(booster.save_raw()).hexdigest()[:12]}.so"
    if not library.exists():
        trees, branches = treelite.frontend.from_xgboost(booster), work / "branches.json"
        tl2cgen.annotate_branch(trees, tl2cgen.DMatrix(sample), branches)
        options = {"quantize": 1, "annotate_in": str(branches), "parallel_comp": 4 * thread_count()}
        tl2cgen.export_lib(trees, "gcc", library, options)
    predictor = tl2cgen.Predictor(library, nthread=thread_count())
    return lambda features: predictor.predict(tl2cgen.DMatrix(features), pred_margin=True).ravel()


def _onnx_engine(model: sp.Model) -> Engine:
    trees = model._parts.trees
    nodes, tree = trees.nodes, np.repeat(np.arange(len(trees)), trees.node_counts)
    node = np.arange(len(nodes)) - trees.starts[tree]
    is_leaf = nodes["left"] == node
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        ["sum"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=tree.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_featureids=(nodes["input"] >> 1).tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_values=nodes["threshold"].tolist(),
        nodes_truenodeids=np.where(is_leaf, 0, nodes["left"]).tolist(),
        nodes_falsenodeids=np.where(is_leaf, 0, nodes["left"] + 1).tolist(),
        nodes_missing_value_tracks_true=(1 - (nodes["input"] & 1)).tolist(),
        target_treeids=tree[is_leaf].tolist(),
        target_nodeids=node[is_leaf].tolist(),
        target_ids=[0] * is_leaf.sum(),
        target_weights=(model.weights[tree] * nodes["value"])[is_leaf].tolist(),
    )
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("features", "sum")]
    versions = [helper.make_opsetid("", 16), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_model(
        helper.make_graph([ensemble], "trees", *ends), opset_imports=versions, ir_version=8
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Threads that spin after a call would take the cores from the encoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return lambda features: session.run(None, {"features": features})[0].ravel()
