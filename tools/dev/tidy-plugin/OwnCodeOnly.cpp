//===- OwnCodeOnly.cpp - Keeps clang-tidy out of MLIR's headers -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Any check that asks for a node's parent makes clang-tidy read back and walk
// the whole precompiled header, which takes over ten times as long as checking
// the file. Loaded with `--load`, this limits every walk to the project's own
// declarations. Checks still see whatever those refer to.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

class ScopeLimiter : public ASTConsumer {
public:
  void HandleTranslationUnit(ASTContext &context) override {
    const SourceManager &sources = context.getSourceManager();
    std::vector<Decl *> scope;
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls()) {
      SourceLocation location = decl->getLocation();
      if (location.isValid() && !sources.isInSystemHeader(location))
        scope.push_back(decl);
    }
    context.setTraversalScope(scope);
  }
};

class OwnCodeOnlyAction : public PluginASTAction {
public:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<ScopeLimiter>();
  }

  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

} // namespace

static FrontendPluginRegistry::Add<OwnCodeOnlyAction>
    registration("own-code-only", "Limit AST walks to the project's code");
