#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/model/model.hpp"

namespace avrflow::cli {

namespace {

class BundleCommand : public Command {
 public:
  Params get_options() override {
    return {param("output", output_, "The model file to write.").required(),
            overrides_.create_param("Set a graph parameter, or a node parameter as node.name.")};
  }

  void execute_command(const StringList& operands) override {
    check_extension(output_.name, {"yaml", "yml"});
    save_graph(*bundle(load_graph(operands[0]), overrides_.parse_settings()), output_.name);
  }

 private:
  Path output_;
  Overrides overrides_;
};

}  // namespace

CommandType create_bundle_command() {
  return {"bundle",
          "GRAPH -o MODEL",
          1,
          1,
          "Turns a graph, with all the graphs and models that it uses, into one self-contained "
          "model. Like any model, it cannot read or write files.",
          {"avrflow bundle ensemble --set first=a.yaml --set second=b.yaml -o both.yaml"},
          make_command<BundleCommand>};
}

}  // namespace avrflow::cli
