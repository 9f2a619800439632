//===- Syntax.cpp - Parses, prints and registers the transform ops --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace autosched;

static ParseResult
parseTunable(OpAsmParser &parser,
             std::optional<OpAsmParser::UnresolvedOperand> &param,
             IntegerAttr &literal) {
  OpAsmParser::UnresolvedOperand operand;
  if (OptionalParseResult result = parser.parseOptionalOperand(operand);
      result.has_value()) {
    param = operand;
    return *result;
  }
  int64_t value = 0;
  if (parser.parseInteger(value))
    return failure();
  literal = parser.getBuilder().getI64IntegerAttr(value);
  return success();
}

static void printTunable(OpAsmPrinter &printer, Operation *, Value param,
                         IntegerAttr literal) {
  if (param)
    printer << param;
  else if (literal)
    printer << literal.getInt();
}

static ParseResult
parseTunables(OpAsmParser &parser,
              SmallVectorImpl<OpAsmParser::UnresolvedOperand> &params,
              DenseI64ArrayAttr &literals) {
  return parseDynamicIndexList(parser, params, literals);
}

static void printTunables(OpAsmPrinter &printer, Operation *, ValueRange params,
                          DenseI64ArrayAttr literals) {
  printer << '[';
  if (literals)
    llvm::interleaveComma(literals.asArrayRef(), printer, [&](int64_t value) {
      if (ShapedType::isStatic(value) || params.empty()) {
        printer << value;
        return;
      }
      printer << params.front();
      params = params.drop_front();
    });
  printer << ']';
}

static void
getStepEffects(Operation *step, bool consumesTarget,
               SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  MutableArrayRef<OpOperand> operands = step->getOpOperands();
  if (consumesTarget)
    transform::consumesHandle(operands.take_front(), effects);
  transform::onlyReadsHandle(operands.drop_front(consumesTarget), effects);
  transform::producesHandle(step->getOpResults(), effects);
  transform::modifiesPayload(effects);
}

#define GET_OP_CLASSES
#include "autosched/Dialect/TransformOps/TransformOps.cpp.inc"

namespace {

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)

  using Base::Base;

  void init() {
    declareGeneratedDialect<AutoschedDialect>();
    declareGeneratedDialect<linalg::LinalgDialect>();
    declareGeneratedDialect<memref::MemRefDialect>();
    declareGeneratedDialect<scf::SCFDialect>();
    registerTransformOps<
#define GET_OP_LIST
#include "autosched/Dialect/TransformOps/TransformOps.cpp.inc"
        >();
  }
};

} // namespace

void autosched::registerTransformExtension(DialectRegistry &registry) {
  registry.addExtensions<Extension>();
}
