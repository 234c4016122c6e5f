"""Runs graphs of one operator on Arm's TOSA reference model, in the Python that has tosa-tools.

Standard input holds the graphs as JSON. Graph N reads the files N.<operand> and writes N.output.
"""

import json
import sys

import numpy as np
from tosa_tools import tosa_reference_model as model
from tosa_tools import tosa_serializer as tosa

DTYPES = {"FP32": np.float32, "INT8": np.int8, "INT16": np.int16, "INT32": np.int32}
REFUSED = 3


def argument(value):
    if not isinstance(value, str):
        return value
    enumeration, member = value.split(".")
    return getattr(getattr(tosa, enumeration), member)


def serialized(graph):
    writer, names = tosa.TosaSerializer(), []
    for operand in graph["operands"]:
        dtype = getattr(tosa.DType, operand["type"])
        if operand["source"]:
            tensor = writer.addIntermediate(operand["shape"], dtype)
            writer.addInputTensor(tensor)
        else:
            tensor = writer.addConst([1], dtype, np.array([operand["value"]]).astype(DTYPES[operand["type"]]))
        names.append(tensor.name)
    output = writer.addOutput(graph["output"]["shape"], getattr(tosa.DType, graph["output"]["type"]))
    attributes = tosa.TosaSerializerAttribute()
    setter = graph["operator"].replace("_", "").lower() + "attribute"
    setter = next(name for name in dir(attributes) if name.lower() == setter)
    getattr(attributes, setter)(*map(argument, graph["attributes"]))
    writer.addOperator(getattr(tosa.Op, graph["operator"]), names, [output.name], attributes)
    return writer.serialize()


def main():
    for index, graph in enumerate(json.load(sys.stdin)):
        inputs = [
            np.fromfile(f"{index}.{operand['source']}", DTYPES[operand["type"]]).reshape(operand["shape"])
            for operand in graph["operands"]
            if operand["source"]
        ]
        outputs, status = model.run(serialized(graph), inputs)
        if status != model.GraphStatus.TOSA_VALID:
            sys.exit(REFUSED)
        outputs[0].tofile(f"{index}.output")


if __name__ == "__main__":
    main()
